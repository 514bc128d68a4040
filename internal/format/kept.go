package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"sort"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/plan"
)

// Records pass from one round to the next as a stream, in which each is its length as a uvarint and then its encoding.
// An answer is just that stream. A kept file cuts it into pages, so that a task can start to read anywhere. Each page
// but the last is keptPageSize long, and starts with
//
//	4 bytes  a CRC-32C of the rest of the page
//	2 bytes  the format's version
//	2 bytes  where in the page the first record starts, or zero if none does
//
// These are big-endian.
const (
	keptVersion    = 1
	keptPageSize   = 64 << 10
	keptHeaderSize = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// KeptBytes is the size of the records in a kept file. Unlike the files' sizes, its sum is the same however they are cut.
func KeptBytes(fileSize int64) int64 {
	return fileSize - (fileSize+keptPageSize-1)/keptPageSize*keptHeaderSize
}

// AnswerSink writes records as an answer, which DecodeAnswer reads.
type AnswerSink[T any] struct{ Values codec.Codec[T] }

// Header implements Sink.
func (AnswerSink[T]) Header() string { return "" }

// NewEncoder implements Sink.
func (s AnswerSink[T]) NewEncoder(out *Output) (Encoder[T], error) {
	encoder := &codec.Encoder[T]{Codec: s.Values}
	return AppendSink[T](func(dst []byte, record T) ([]byte, error) { return codec.AppendSized(dst, encoder.Encode(record)), nil }).NewEncoder(out)
}

// DecodeAnswer returns the records of an answer.
func DecodeAnswer[T any](answer []byte, values codec.Codec[T]) ([]T, error) {
	var records []T
	var pool codec.Pool
	for len(answer) > 0 {
		encoded, used := codec.CutSized(answer)
		if used == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		records = append(records, *new(T))
		if err := values.Decode(encoded, &records[len(records)-1], &pool); err != nil {
			return nil, err
		}
		answer = answer[used:]
	}
	return records, nil
}

// Kept is the format of kept files, as a Source and a Sink.
type Kept[T any] struct{ Values codec.Codec[T] }

// Header implements Sink.
func (Kept[T]) Header() string { return "" }

// NewEncoder implements Sink.
func (k Kept[T]) NewEncoder(out *Output) (Encoder[T], error) {
	return &keptEncoder[T]{out: out, values: codec.Encoder[T]{Codec: k.Values}, page: make([]byte, keptHeaderSize)}, nil
}

type keptEncoder[T any] struct {
	out    *Output
	values codec.Encoder[T]
	page   []byte // always has room for another byte
	first  int
}

func (e *keptEncoder[T]) Encode(record T) error {
	if e.first == 0 {
		e.first = len(e.page)
	}
	encoded := e.values.Encode(record)
	if len(e.page)+binary.MaxVarintLen64+len(encoded) < keptPageSize {
		e.page = codec.AppendSized(e.page, encoded)
		return nil
	}
	if err := e.add(binary.AppendUvarint(nil, uint64(len(encoded)))); err != nil {
		return err
	}
	return e.add(encoded)
}

// add continues the stream, over as many pages as it takes.
func (e *keptEncoder[T]) add(data []byte) error {
	for len(data) > 0 {
		n := min(len(data), keptPageSize-len(e.page))
		if e.page, data = append(e.page, data[:n]...), data[n:]; len(e.page) == keptPageSize {
			if err := e.writePage(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *keptEncoder[T]) writePage() error {
	binary.BigEndian.PutUint16(e.page[4:], keptVersion)
	binary.BigEndian.PutUint16(e.page[6:], uint16(e.first))
	binary.BigEndian.PutUint32(e.page, crc32.Checksum(e.page[4:], castagnoli))
	_, err := e.out.Write(e.page)
	e.page, e.first = e.page[:keptHeaderSize], 0
	return err
}

func (e *keptEncoder[T]) Close() error {
	if len(e.page) == keptHeaderSize {
		return nil
	}
	return e.writePage()
}

// Access implements Source.
func (Kept[T]) Access() Access { return Access{Cutting: plan.CutAnywhere, Binary: true} }

// KeptIsLost is in the message for a kept file that is missing or damaged.
const KeptIsLost = "is lost, so the job must start afresh"

var errKeptDamaged = errors.New("it is damaged")

// Read implements Source. Kept data cannot be made again, so its loss is not worth another attempt.
func (k Kept[T]) Read(in *Input, emit func(T)) error {
	return explainLoss(in.Range.File, k.read(in, func(offset int64, record T) bool {
		if !in.Next(offset, "") {
			return false
		}
		emit(record)
		return !in.Enough
	}))
}

// From lists the records of a file from the first for which before is false. It must be true of all that come earlier,
// since that one is found by a binary search of the pages. An error ends the list.
func (k Kept[T]) From(o Opener, f plan.File, before func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var err error
		readFrom := func(page int, use func(int64, T) bool) {
			if err == nil {
				err = k.read(&Input{Opener: o, Range: plan.Range{File: f, Start: int64(page) * keptPageSize, End: f.Size}}, use)
			}
		}
		after := sort.Search(int((f.Size+keptPageSize-1)/keptPageSize), func(page int) (isAfter bool) {
			isAfter = true
			readFrom(page, func(_ int64, first T) bool { isAfter = !before(first); return false })
			return isAfter
		})
		if readFrom(max(after-1, 0), func(_ int64, record T) bool { return before(record) || yield(record, nil) }); err != nil {
			yield(*new(T), explainLoss(f, err))
		}
	}
}

func explainLoss(f plan.File, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errKeptDamaged) {
		return &DataError{Err: fmt.Errorf("%s %s: %s: %w", f.Name, KeptIsLost, f.Path, unwrapPath(err))}
	}
	return err
}

// unwrapPath leaves out the path that an error of the file system would name a second time.
func unwrapPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// read calls use on each record of the range, until that returns false.
func (k Kept[T]) read(in *Input, use func(offset int64, record T) bool) error {
	r := in.Range
	start := r.Start / keptPageSize * keptPageSize
	file, err := in.FS.Open(in.Context, r.File, start, r.File.Size-start)
	if err != nil {
		return err
	}
	defer file.Close()
	pages := &keptReader{in: in, file: file, end: start, page: make([]byte, min(keptPageSize, r.File.Size-start))}
	for pages.first == 0 {
		if pages.end >= r.End {
			return nil
		} else if err := pages.nextPage(); err != nil {
			return err
		}
	}
	pages.rest = pages.page[pages.first:]

	var record T
	var pool codec.Pool
	for offset := pages.offset(); offset < r.End; offset = pages.offset() {
		encoded, err := pages.nextRecord()
		switch {
		case err != nil:
			return err
		case offset < r.Start:
			continue
		}
		if err := k.Values.Decode(encoded, &record, &pool); err != nil || !use(offset, record) {
			return err
		}
	}
	return nil
}

// keptReader reads the stream of records out of a kept file's pages.
type keptReader struct {
	in   *Input
	file io.Reader
	page []byte // the current one
	rest []byte // of the page
	end  int64  // of the page, within the file

	first  int    // from the page's header
	joined []byte // holds a record that lies in several pages
}

// offset is where the next record starts in the file.
func (r *keptReader) offset() int64 {
	if len(r.rest) == 0 {
		return r.end + keptHeaderSize
	}
	return r.end - int64(len(r.rest))
}

func (r *keptReader) nextPage() error {
	r.page = r.page[:min(keptPageSize, r.in.Range.File.Size-r.end)]
	switch _, err := io.ReadFull(r.file, r.page); {
	case errors.Is(err, io.EOF), len(r.page) <= keptHeaderSize:
		return errKeptDamaged
	case errors.Is(err, io.ErrUnexpectedEOF): // a cut connection looks the same, so another attempt may do better
		return fmt.Errorf("%s is cut short: %s: %w", r.in.Range.File.Name, r.in.Range.File.Path, err)
	case err != nil:
		return err
	case binary.BigEndian.Uint32(r.page) != crc32.Checksum(r.page[4:], castagnoli), binary.BigEndian.Uint16(r.page[4:]) != keptVersion:
		return errKeptDamaged
	}
	r.end += int64(len(r.page))
	r.first, r.rest = int(binary.BigEndian.Uint16(r.page[6:])), r.page[keptHeaderSize:]
	if r.first != 0 && (r.first < keptHeaderSize || r.first >= len(r.page)) {
		return errKeptDamaged
	}
	r.in.consumed = min(r.end, r.in.Range.End) - r.in.Range.Start
	return nil
}

// nextRecord returns bytes that are valid until the next call.
func (r *keptReader) nextRecord() ([]byte, error) {
	if record, used := codec.CutSized(r.rest); used > 0 {
		r.rest = r.rest[used:]
		return record, nil
	}
	length, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	for r.joined = r.joined[:0]; uint64(len(r.joined)) < length; {
		if err := r.fill(); err != nil {
			return nil, err
		}
		n := min(uint64(len(r.rest)), length-uint64(len(r.joined)))
		r.joined, r.rest = append(r.joined, r.rest[:n]...), r.rest[n:]
	}
	return r.joined, nil
}

func (r *keptReader) fill() error {
	if len(r.rest) > 0 {
		return nil
	}
	return r.nextPage()
}

// ReadByte implements io.ByteReader.
func (r *keptReader) ReadByte() (byte, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	next := r.rest[0]
	r.rest = r.rest[1:]
	return next, nil
}
