package format

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
)

const (
	// maxBlock bounds the memory that one kept record holds on to.
	maxBlock = 64 << 10
	// readAheadFrom is the compressed size from which a second goroutine pays.
	readAheadFrom = 256 << 10
)

// scanner slides over the decoded text of a range, a block at a time. Offsets are those of the stored file where it
// is read as it is, and count decoded bytes otherwise.
type scanner struct {
	text   string // the current block
	at     int    // text[at:] is not consumed yet
	base   int64  // the offset of text[0]
	lead   byte   // the byte before text[0], if this scanner has read it
	reused []byte // see refill

	first int64 // the offset of the file's first record, which follows any byte-order mark
	end   int64 // records that start here or later are another range's
	max   int64 // the longest record

	opener       Opener
	r            plan.Range
	packing      Packing
	source       io.Reader
	expected     int64 // how many more bytes are likely to be needed, which sizes the blocks
	stored       *stored
	decompressor *decompressor // nil unless the file is compressed
	runningCount *runningCount // nil unless the file is compressed, and a task reads it
	ahead        *readAhead
	readErr      error // what follows text: io.EOF, a failure, or nil for more text
	err          error // set once the reader has come to a failure
	closed       bool
}

// A finder looks for the end of the record that text starts in, and returns where the record ends and where the next
// starts. If it cannot tell yet, next is negative, and it will not be shown text[:end] again. Nothing follows a text
// that is final.
type finder func(text string, final bool) (end, next int)

// openScanner starts to read r at offset from, or at the file's first record if that is later. A file that must be
// decompressed or decoded is read whole by the range that starts it, and is empty to the others.
func (o Opener) openScanner(r plan.Range, from int64) (*scanner, error) {
	sc := &scanner{opener: o, r: r, end: r.End, max: o.Options.LongestRecord()}
	if r.End >= r.File.Size || !Splittable(r.File, o.Options) {
		sc.end = endless
	}
	if r.Start == 0 {
		return sc, sc.openAtStart()
	}
	head, err := o.readAt(r.File, 0, headSize)
	if err != nil {
		return nil, err
	}
	mark, enc := byteOrderMark(head, nil)
	if enc != nil || !Splittable(r.File, o.Options) {
		sc.end, sc.readErr = 0, io.EOF
		return sc, nil
	}
	sc.first, sc.packing = int64(mark), packingOf(r.File, head)
	sc.base = max(from, sc.first)
	return sc, sc.openStored(r.End + overrun)
}

func (sc *scanner) openStored(limit int64) (err error) {
	sc.stored, err = sc.opener.openStored(sc.r.File, sc.base, limit)
	sc.source = sc.stored
	sc.expected = min(limit, sc.r.File.Size+1) - sc.base // the spare byte lets the last block see the end of the file
	return err
}

func (sc *scanner) openDecompressed() error {
	if err := sc.openStored(sc.r.End + overrun); err != nil {
		return err
	}
	if IsCompressed(sc.r.File) {
		sc.decompressor = newDecompressor(sc.opener, sc.stored)
		sc.source, sc.expected = sc.decompressor, 4*sc.expected
		if sc.r.File.Size >= readAheadFrom {
			sc.ahead = startReadAhead(sc.source)
			sc.source = sc.ahead
		}
	}
	return nil
}

func (sc *scanner) openAtStart() error {
	enc, err := sc.opener.Options.encoding()
	if err != nil {
		return err
	}
	if err := sc.openDecompressed(); err != nil {
		return err
	}
	sc.expected = max(sc.expected, headSize)
	sc.fill()
	sc.packing = packingOf(sc.r.File, sc.text)
	sc.at, enc = byteOrderMark(sc.text, enc)
	if enc != nil {
		undecoded := *sc
		sc.source = decode(&undecoded, enc, sc.r.File.Name)
		sc.text, sc.at, sc.end, sc.expected, sc.readErr = "", 0, endless, 2*sc.r.File.Size, nil
	}
	if sc.first = sc.offset(); sc.decompressor != nil && sc.opener.Cursor != nil {
		sc.runningCount = &runningCount{counted: lineStart{sc.first, 1}}
	}
	return nil
}

// offset is that of the first byte not consumed.
func (sc *scanner) offset() int64 { return sc.base + int64(sc.at) }

// previous is the last byte consumed.
func (sc *scanner) previous() byte {
	if sc.at > 0 {
		return sc.text[sc.at-1]
	}
	return sc.lead
}

// isAsStored reports whether the scanner's offsets are those of the stored file, so that another could open at one.
func (sc *scanner) isAsStored() bool { return sc.source == io.Reader(sc.stored) }

// fill moves on to a fresh block, which starts with the few bytes not consumed. It reports false if there can be none.
func (sc *scanner) fill() bool { return sc.fillInto(nil) }

// refill is fill for a reader that wants whole records in one block, and it gives up on a long one. With reuse, it
// overwrites the block of the last refill, which then is still in the cache; nothing may have been kept of that.
func (sc *scanner) refill(reuse bool) bool {
	if sc.readErr != nil || len(sc.text)-sc.at > maxBlock/2 {
		return false
	}
	if reuse && sc.reused == nil && sc.expected >= maxBlock {
		sc.reused = make([]byte, maxBlock)
	}
	return sc.fillInto(sc.reused)
}

// fillInto is fill into the given block, or a new one if that is nil.
func (sc *scanner) fillInto(block []byte) bool {
	if sc.readErr != nil {
		if !sc.final() {
			sc.fail(sc.readErr)
		}
		return false
	}
	if sc.expected <= 0 {
		sc.expected = max(overrun, 2*int64(len(sc.text)))
	}
	sc.leaveBlock()
	tail := sc.text[sc.at:]
	sc.base, sc.lead = sc.offset(), sc.previous()
	size := len(tail) + int(min(sc.expected, int64(max(maxBlock-len(tail), overrun))))
	if block == nil {
		block = make([]byte, size)
	}
	copy(block, tail)
	n, err := readFull(sc.source, block[len(tail):size])
	sc.text, sc.at = memory.AsString(block[:len(tail)+n]), 0
	sc.expected -= int64(n)
	sc.readErr = err
	return true
}

func (sc *scanner) final() bool { return sc.readErr == io.EOF } //nolint:errorlint // a wrapped EOF is a failure

// fail ends the reading, for the first reason given.
func (sc *scanner) fail(err error) { sc.err, sc.end = cmp.Or(sc.err, err), 0 }

// take consumes the next record, however many blocks it spans. Its fragments are joined once, so a long record costs
// twice its size for a moment. The result is errTooLong, io.EOF if the text had ended, or the scanner's failure.
func (sc *scanner) take(find finder) (string, error) {
	fragments := make([]string, 0, 2)
	for start, size := sc.offset(), int64(0); ; {
		text := sc.text[sc.at:]
		end, next := find(text, sc.final())
		if next < 0 && sc.final() {
			if size == 0 && text == "" {
				return "", io.EOF
			}
			end, next = len(text), len(text)
		}
		if size <= memory.LongRecord && size+int64(end) > memory.LongRecord {
			memory.MakeRoom()
		}
		if size += int64(end); size > sc.max {
			return "", errTooLong
		}
		if end > 0 {
			fragments = append(fragments, text[:end])
		}
		if next >= 0 {
			sc.at += next
			record := strings.Join(fragments, "")
			if size > memory.LongRecord {
				clear(fragments)
				memory.MakeRoom()
			}
			return record, nil
		}
		sc.keepLines(start)
		if sc.at += end; !sc.fill() {
			return "", sc.err
		}
	}
}

var errTooLong = errors.New("longer than --max-record")

// skipTo drops records, which are an earlier range's, until one starts at start or later, or the range has ended.
func (sc *scanner) skipTo(start int64, find finder) {
	for from := sc.offset(); sc.offset() < sc.end; {
		end, next := find(sc.text[sc.at:], sc.final())
		switch {
		case sc.offset()+int64(end)-max(from, start) > sc.max:
			sc.fail(dataErrorf("%s: the record around offset %d is %w (%d bytes)", sc.r.File.Name, start, errTooLong, sc.max))
		case next >= 0:
			sc.at += next
			if from = sc.offset(); from >= start {
				return
			}
		default:
			if sc.at += end; !sc.fill() {
				sc.end = 0
			}
		}
	}
}

// Read consumes the rest of the text without regard to records.
func (sc *scanner) Read(p []byte) (int, error) {
	if sc.at < len(sc.text) {
		n := copy(p, sc.text[sc.at:])
		sc.at += n
		return n, nil
	}
	if sc.readErr != nil {
		return 0, sc.readErr
	}
	n, err := sc.source.Read(p)
	sc.readErr = err
	return n, err
}

// consumed is how many of the range's stored bytes have been read.
func (sc *scanner) consumed() int64 {
	size := sc.r.End - sc.r.Start
	if sc.stored == nil {
		return size
	}
	return max(0, min(sc.stored.offset.Load()-sc.r.Start, size))
}

// Err is the failure that ended the reading, if any.
func (sc *scanner) Err() error { return sc.err }

// Close releases the file. Its error matters: it may say that the file changed while it was read.
func (sc *scanner) Close() error {
	sc.closed = true
	if d := sc.decompressor; d != nil {
		if d.cancel(); sc.ahead != nil {
			sc.ahead.stop()
			sc.ahead = nil
		}
		d.close()
		sc.readErr = cmp.Or(sc.readErr, fs.ErrClosed)
	}
	if sc.stored == nil {
		return nil
	}
	return sc.stored.Close()
}
