package format

import (
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

const (
	// overrun is how far past its range a task expects its last record to run.
	overrun = 4 << 10
	// endless stands for the end of a file whose decoded length is not known.
	endless = math.MaxInt64
)

// stored reads a file's bytes from an offset on. An object store bills for what is asked of it, so stored asks only
// for what its reader expects to need, and for more when the reader goes on.
type stored struct {
	ctx    context.Context
	fs     storage.Reader
	file   plan.File
	offset atomic.Int64 // of the next byte; read for progress while a decompressor's goroutine moves it
	limit  int64        // where body ends
	more   int64        // how much to ask for after that
	body   io.ReadCloser
	err    error // of storage, never of the data
}

func (o Opener) openStored(f plan.File, offset, limit int64) (*stored, error) {
	s := &stored{ctx: o.Context, fs: o.FS, file: f, more: maxBlock}
	s.offset.Store(offset)
	return s, s.request(limit)
}

func (s *stored) request(limit int64) error {
	offset := s.offset.Load()
	length := limit - offset
	if limit >= s.file.Size {
		limit, length = endless, storage.ToEnd
	}
	body, err := s.fs.Open(s.ctx, s.file, offset, length)
	if err == nil {
		s.body, s.limit = body, limit
	}
	return err
}

func (s *stored) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil && s.offset.Load() == s.limit {
		if s.err = s.Close(); s.err == nil {
			s.err = s.request(s.limit + s.more)
			s.more *= 4
		}
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.body.Read(p)
	offset := s.offset.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	} else if offset == s.limit {
		err = nil // the request has ended, but not the file
	}
	return n, err
}

func (s *stored) Close() error {
	body := s.body
	if body == nil {
		return nil
	}
	s.body = nil
	return body.Close()
}

// readAt returns length bytes of f from offset on, or fewer where it ends.
func (o Opener) readAt(f plan.File, offset, length int64) (string, error) {
	body, err := o.FS.Open(o.Context, f, offset, length)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(body)
	return string(data), errors.Join(err, body.Close())
}

// readFull is io.ReadFull, except that it does not invent io.ErrUnexpectedEOF, which here means truncation.
func readFull(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var got int
		got, err = r.Read(p[n:])
		n += got
	}
	return n, err
}

// storedAt reads a file at any offset. A read that goes on from the last one needs no new request.
type storedAt struct {
	Opener
	file    plan.File
	current *stored // nil until the first read
}

func (s *storedAt) ReadAt(p []byte, offset int64) (n int, err error) {
	if s.current == nil || s.current.offset.Load() != offset {
		if err := s.Close(); err != nil {
			return 0, err
		}
		if s.current, err = s.openStored(s.file, offset, offset+max(int64(len(p)), overrun)); err != nil {
			return 0, err
		}
	}
	return readFull(s.current, p)
}

func (s *storedAt) Close() error {
	if s.current == nil {
		return nil
	}
	return s.current.Close()
}

// ExactReader returns a reader of a file that asks storage for just the bytes that are read.
func (o Opener) ExactReader(f plan.File) io.ReaderAt { return exactFile{o, f} }

type exactFile struct {
	Opener
	file plan.File
}

func (f exactFile) ReadAt(p []byte, offset int64) (int, error) {
	body, err := f.FS.Open(f.Context, f.file, offset, int64(len(p)))
	if err != nil {
		return 0, err
	}
	n, err := readFull(body, p)
	if closeErr := body.Close(); closeErr != nil {
		return 0, closeErr
	}
	return n, err
}
