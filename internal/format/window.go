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

// window slides over the decoded text of a range, a block at a time. Offsets are those of the stored file where it
// is read as it is, and count decoded bytes otherwise.
type window struct {
	text string // the current block
	at   int    // text[at:] is not consumed yet
	base int64  // the offset of text[0]
	lead byte   // the byte before text[0], if this window has read it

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
	tally        *tally        // nil unless a task reads it, too
	ahead        *readAhead
	readErr      error // what follows text: io.EOF, a failure, or nil for more text
	err          error // set once the reader has come to a failure
}

// A finder looks for the end of the record that text starts in, and returns where the record ends and where the next
// starts. If it cannot tell yet, next is negative, and it will not be shown text[:end] again. Nothing follows a text
// that is final.
type finder func(text string, final bool) (end, next int)

// openWindow starts to read r at offset from, or at the file's first record if that is later. A file that must be
// decompressed or decoded is read whole by the range that starts it, and is empty to the others.
func (o Opener) openWindow(r plan.Range, from int64) (*window, error) {
	w := &window{opener: o, r: r, end: r.End, max: o.Options.maxRecord()}
	if r.End >= r.File.Size || !Splittable(r.File, o.Options) {
		w.end = endless
	}
	if r.Start == 0 {
		return w, w.openAtStart()
	}
	head, err := o.readAt(r.File, 0, headSize)
	if err != nil {
		return nil, err
	}
	mark, enc := byteOrderMark(head, nil)
	if enc != nil || !Splittable(r.File, o.Options) {
		w.end, w.readErr = 0, io.EOF
		return w, nil
	}
	w.first, w.packing = int64(mark), packingOf(r.File, head)
	w.base = max(from, w.first)
	return w, w.openStored(r.End + overrun)
}

func (w *window) openStored(limit int64) (err error) {
	w.stored, err = w.opener.openStored(w.r.File, w.base, limit)
	w.source = w.stored
	w.expected = min(limit, w.r.File.Size+1) - w.base // the spare byte lets the last block see the end of the file
	return err
}

func (w *window) openDecompressed() error {
	if err := w.openStored(w.r.End + overrun); err != nil {
		return err
	}
	if IsCompressed(w.r.File) {
		w.decompressor = newDecompressor(w.opener, w.stored)
		w.source, w.expected = w.decompressor, 4*w.expected
		if w.r.File.Size >= readAheadFrom {
			w.ahead = startReadAhead(w.source)
			w.source = w.ahead
		}
	}
	return nil
}

func (w *window) openAtStart() error {
	enc, err := w.opener.Options.encoding()
	if err != nil {
		return err
	}
	if err := w.openDecompressed(); err != nil {
		return err
	}
	w.expected = max(w.expected, headSize)
	w.fill()
	w.packing = packingOf(w.r.File, w.text)
	w.at, enc = byteOrderMark(w.text, enc)
	if enc != nil {
		undecoded := *w
		w.source = decode(&undecoded, enc, w.r.File.Name)
		w.text, w.at, w.end, w.expected, w.readErr = "", 0, endless, 2*w.r.File.Size, nil
	}
	if w.first = w.offset(); w.decompressor != nil && w.opener.Cursor != nil {
		w.tally = &tally{counted: lineStart{w.first, 1}}
	}
	return nil
}

// offset is that of the first byte not consumed.
func (w *window) offset() int64 { return w.base + int64(w.at) }

// previous is the last byte consumed.
func (w *window) previous() byte {
	if w.at > 0 {
		return w.text[w.at-1]
	}
	return w.lead
}

// isAsStored reports whether the window's offsets are those of the stored file, so that another could open at one.
func (w *window) isAsStored() bool { return w.source == io.Reader(w.stored) }

// fill moves on to a fresh block, which starts with the few bytes not consumed. It reports false if there can be none.
func (w *window) fill() bool {
	if w.readErr != nil {
		if !w.final() {
			w.fail(w.readErr)
		}
		return false
	}
	if w.expected <= 0 {
		w.expected = max(overrun, 2*int64(len(w.text)))
	}
	w.leaveBlock()
	tail := w.text[w.at:]
	block := make([]byte, len(tail)+int(min(w.expected, int64(max(maxBlock-len(tail), overrun)))))
	copy(block, tail)
	n, err := readFull(w.source, block[len(tail):])
	w.base, w.lead = w.offset(), w.previous()
	w.text, w.at = memory.AsString(block[:len(tail)+n]), 0 // nothing writes to block from here on
	w.expected -= int64(n)
	w.readErr = err
	return true
}

func (w *window) final() bool { return w.readErr == io.EOF } //nolint:errorlint // a wrapped EOF is a failure

// fail ends the reading, for the first reason given.
func (w *window) fail(err error) { w.err, w.end = cmp.Or(w.err, err), 0 }

// take consumes the next record, however many blocks it spans. Its fragments are joined once, so a long record costs
// twice its size for a moment. The result is errTooLong, io.EOF if the text had ended, or the window's failure.
func (w *window) take(find finder) (string, error) {
	fragments := make([]string, 0, 2)
	for start, size := w.offset(), int64(0); ; {
		text := w.text[w.at:]
		end, next := find(text, w.final())
		if next < 0 && w.final() {
			if size == 0 && text == "" {
				return "", io.EOF
			}
			end, next = len(text), len(text)
		}
		if size <= memory.LongRecord && size+int64(end) > memory.LongRecord {
			memory.MakeRoom()
		}
		if size += int64(end); size > w.max {
			return "", errTooLong
		}
		if end > 0 {
			fragments = append(fragments, text[:end])
		}
		if next >= 0 {
			w.at += next
			record := strings.Join(fragments, "")
			if size > memory.LongRecord {
				clear(fragments)
				memory.MakeRoom()
			}
			return record, nil
		}
		w.keepLines(start)
		if w.at += end; !w.fill() {
			return "", w.err
		}
	}
}

var errTooLong = errors.New("longer than --max-record")

// skipTo drops records, which are an earlier range's, until one starts at start or later, or the range has ended.
func (w *window) skipTo(start int64, find finder) {
	for from := w.offset(); w.offset() < w.end; {
		end, next := find(w.text[w.at:], w.final())
		switch {
		case w.offset()+int64(end)-max(from, start) > w.max:
			w.fail(dataErrorf("%s: the record around offset %d is %w (%d bytes)", w.r.File.Name, start, errTooLong, w.max))
		case next >= 0:
			w.at += next
			if from = w.offset(); from >= start {
				return
			}
		default:
			if w.at += end; !w.fill() {
				w.end = 0
			}
		}
	}
}

// Read consumes the rest of the text without regard to records.
func (w *window) Read(p []byte) (int, error) {
	if w.at < len(w.text) {
		n := copy(p, w.text[w.at:])
		w.at += n
		return n, nil
	}
	if w.readErr != nil {
		return 0, w.readErr
	}
	n, err := w.source.Read(p)
	w.readErr = err
	return n, err
}

// consumed is how many of the range's stored bytes have been read.
func (w *window) consumed() int64 {
	size := w.r.End - w.r.Start
	if w.stored == nil {
		return size
	}
	return max(0, min(w.stored.offset.Load()-w.r.Start, size))
}

// Err is the failure that ended the reading, if any.
func (w *window) Err() error { return w.err }

// Close releases the file. Its error matters: it may say that the file changed while it was read.
func (w *window) Close() error {
	if d := w.decompressor; d != nil {
		if d.cancel(); w.ahead != nil {
			w.ahead.stop()
			w.ahead = nil
		}
		d.close()
		w.readErr = cmp.Or(w.readErr, fs.ErrClosed)
	}
	if w.stored == nil {
		return nil
	}
	return w.stored.Close()
}
