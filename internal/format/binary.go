package format

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// This file reads formats that Thresh does not know, by handing their bytes to a user's function. That function cannot
// be told to stop, so when its task has failed or has enough, its reads fail and what it emits is dropped. A failure
// of storage fails the task even if the function swallows it.

// bytesPerRecord turns an Input's Limit into a number of records, where they have no offsets.
const bytesPerRecord = 32

// DecodeStream has decode read the whole file, decompressed, from start to end.
func DecodeStream[T any](in *Input, emit func(T), decode func(file io.Reader, emit func(T)) error) error {
	file, err := in.openBytes(in.Range.File)
	if err != nil {
		return err
	}
	in.scanner = file // which Input.Close closes, if decode panics
	stream := &limitedStream{in: in, file: file}
	err = decode(stream, func(record T) {
		// Once the limit has cut the file short, a record may be only the start of one.
		if !stream.cut && stream.err == nil && in.Next(NoOffset, "") {
			emit(record)
		}
	})
	if stream.err == nil && !stream.cut {
		in.Task.FailRecord(err)
	}
	return cmp.Or(stream.err, file.Close())
}

type limitedStream struct {
	in   *Input
	file io.Reader
	read int64
	cut  bool
	err  error
}

func (s *limitedStream) Read(p []byte) (int, error) {
	if err := cmp.Or(s.err, s.in.Task.Pulse()); err != nil {
		return 0, err
	}
	if s.cut = s.in.Limit > 0 && s.read > s.in.Limit; s.cut {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := s.file.Read(p)
	if s.read += int64(n); err != io.EOF {
		s.err = err
	}
	return n, err
}

// DecodeRange has decode read the records that start in [start, end) of a file in which it can seek. A compressed file
// is first unpacked to scratch, and is then one range.
func DecodeRange[T any](in *Input, emit func(T), decode func(file *io.SectionReader, start, end int64, emit func(T)) error) error {
	r := in.Range
	source, size := readerAtCloser(&storedAt{Opener: in.Opener, file: r.File}), r.File.Size
	if IsCompressed(r.File) {
		var err error
		if source, size, err = unpack(in); err != nil {
			return err
		}
		r.Start, r.End = 0, size
	}
	file := &guardedFile{source: source, alive: in.Alive}
	defer file.close() //nolint:errcheck // it is checked below, unless decode panics

	left, returned := in.Limit/bytesPerRecord, false
	defer func() { returned = true }()
	err := decode(io.NewSectionReader(file, 0, size), r.Start, r.End, func(record T) {
		if returned {
			panic("thresh: emit was used after the Read that it was handed to had returned; it must not be kept")
		}
		if !in.Next(NoOffset, "") || file.stopped.Load() {
			file.stopped.Store(true)
			return
		}
		emit(record)
		if left--; left == 0 {
			file.stopped.Store(true)
		}
	})
	if !file.stopped.Load() {
		in.Task.FailRecord(err)
	}
	return file.close()
}

type readerAtCloser interface {
	io.ReaderAt
	io.Closer
}

// unpack decompresses the input's file into one that has no name, and so goes when it is closed.
func unpack(in *Input) (_ *os.File, size int64, err error) {
	packed, err := in.Bytes(in.Range.File)
	if err != nil {
		return nil, 0, err
	}
	defer packed.Close() // it is checked below
	plain, err := os.CreateTemp(in.Scratch, "unpacked-")
	if err != nil {
		return nil, 0, err
	}
	for err = os.Remove(plain.Name()); err == nil; {
		var n int64
		n, err = io.CopyN(plain, packed, 1<<20)
		size, err = size+n, cmp.Or(err, in.Task.Pulse())
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = packed.Close()
	}
	if err != nil {
		return nil, 0, errors.Join(err, plain.Close())
	}
	return plain, size, nil
}

var errStopped = errors.New("the task reads no more of this file")

// guardedFile is safe for concurrent use, as an io.ReaderAt must be.
type guardedFile struct {
	source  readerAtCloser
	alive   func()
	stopped atomic.Bool

	mutex  sync.Mutex
	closed bool
	err    error // the first failure of source
}

func (f *guardedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.stopped.Load() {
		return 0, cmp.Or(f.err, errStopped)
	}
	f.alive()
	n, err := f.source.ReadAt(p, offset)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		f.err = err
		f.stopped.Store(true)
	}
	return n, err
}

func (f *guardedFile) close() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.stopped.Store(true); !f.closed {
		f.closed, f.err = true, cmp.Or(f.err, f.source.Close())
	}
	return f.err
}
