package format

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing/iotest"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

var errDisk = errors.New("the disk failed")

// memFS holds one file, and counts what is asked of it.
type memFS struct {
	storage.Reader
	name, data string
	oneByte    bool  // reads return a byte at a time
	failAt     int64 // if positive, reading fails at this offset
	closeErr   error

	opens, open int
	asked, read int64
}

func newFS(name, data string) *memFS { return &memFS{name: name, data: data} }

func (m *memFS) file() plan.File {
	return plan.File{Name: m.name, Path: "/" + m.name, Size: int64(len(m.data))}
}

func (m *memFS) ranges(size int64) []plan.Range {
	var ranges []plan.Range
	for _, split := range splitsOf(Cut(plan.FileListOf(m.file()), size, func(plan.File) bool { return true })) {
		ranges = append(ranges, split...)
	}
	return ranges
}

func (m *memFS) Open(_ context.Context, _ plan.File, offset, length int64) (io.ReadCloser, error) {
	end := int64(len(m.data))
	offset = min(offset, end)
	if length != storage.ToEnd {
		end = min(end, offset+length)
	}
	var r io.Reader = strings.NewReader(m.data[offset:end])
	if m.failAt > 0 && m.failAt < end {
		r = io.MultiReader(strings.NewReader(m.data[offset:max(offset, m.failAt)]), iotest.ErrReader(errDisk))
	}
	if m.oneByte {
		r = iotest.DataErrReader(iotest.OneByteReader(r))
	}
	m.opens++
	m.open++
	m.asked += end - offset
	return &memBody{r, m}, nil
}

type memBody struct {
	r  io.Reader
	fs *memFS
}

func (b *memBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	b.fs.read += int64(n)
	return n, err
}

func (b *memBody) Close() error {
	b.fs.open--
	return b.fs.closeErr
}

func isDataError(err error) bool {
	_, ok := errors.AsType[*DataError](err)
	return ok
}

func (m *memFS) opener(ctx context.Context, o Options) Opener {
	return Opener{Context: ctx, FS: m, Options: o}
}
