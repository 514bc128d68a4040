package shuffle

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

const offsetSize = 8

// File is a Destination that keeps a whole map output in one file, written from start to end:
//
//	file  = spill*
//	spill = partition* index
//	index = offset:u64 of each partition, and of the index itself
//
// Only where each index starts is kept elsewhere, so what the coordinator knows of a map output does not grow with
// the number of partitions.
type File struct {
	out        *bufio.Writer
	size       int64
	index      []byte // of the current spill, as far as the last partition written
	partitions int
	indexes    []int64
}

// fileBuffers spares a job of many small tasks a large allocation for each.
var fileBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, storage.WriteSize) }}

// NewFile returns a File that writes to out.
func NewFile(out io.Writer, partitions int) *File {
	buffer := fileBuffers.Get().(*bufio.Writer)
	buffer.Reset(out)
	return &File{out: buffer, partitions: partitions}
}

// Write implements Destination.
func (f *File) Write(partition int, data []byte) error {
	f.startPartition(partition)
	f.size += int64(len(data))
	_, err := f.out.Write(data)
	return err
}

func (f *File) startPartition(partition int) {
	for len(f.index) <= partition*offsetSize {
		f.index = binary.LittleEndian.AppendUint64(f.index, uint64(f.size))
	}
}

// EndSpill implements Destination.
func (f *File) EndSpill() error {
	f.startPartition(f.partitions)
	f.indexes = append(f.indexes, f.size)
	f.size += int64(len(f.index))
	_, err := f.out.Write(f.index)
	f.index = f.index[:0]
	return err
}

// Flush must follow the last spill, once.
func (f *File) Flush() error {
	err := f.out.Flush()
	f.out.Reset(nil)
	fileBuffers.Put(f.out)
	f.out = nil
	return err
}

// Size is the length of the file.
func (f *File) Size() int64 { return f.size }

// Indexes is what OpenPartition needs to know of the file.
func (f *File) Indexes() []int64 { return f.indexes }

// OpenPartition reads one partition's stream from a File.
func OpenPartition(ctx context.Context, fs storage.FS, path string, indexes []int64, partition int) (io.ReadCloser, error) {
	r := &partitionReader{ctx: ctx, fs: fs, file: plan.File{Name: path, Path: path}, indexes: indexes, partition: partition}
	if err := r.nextSpill(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return r, nil
}

type partitionReader struct {
	ctx       context.Context
	fs        storage.FS
	file      plan.File
	indexes   []int64 // of the spills still to read
	partition int
	extent    io.ReadCloser // nil between spills
}

func (r *partitionReader) Read(p []byte) (int, error) {
	for {
		if r.extent == nil {
			if err := r.nextSpill(); err != nil {
				return 0, err
			}
		}
		n, err := r.extent.Read(p)
		if errors.Is(err, io.EOF) {
			err = r.Close()
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

// nextSpill opens the next spill that has any of the partition.
func (r *partitionReader) nextSpill() error {
	for len(r.indexes) > 0 {
		start, end, err := r.readExtent(r.indexes[0])
		if err != nil {
			return err
		}
		r.indexes = r.indexes[1:]
		if start < end {
			r.extent, err = r.fs.Open(r.ctx, r.file, start, end-start)
			return err
		}
	}
	return io.EOF
}

func (r *partitionReader) readExtent(index int64) (start, end int64, err error) {
	var offsets [2 * offsetSize]byte
	in, err := r.fs.Open(r.ctx, r.file, index+int64(r.partition)*offsetSize, int64(len(offsets)))
	if err != nil {
		return 0, 0, err
	}
	defer in.Close()
	if err := readFull(in, offsets[:]); err != nil {
		return 0, 0, err
	}
	start, end = int64(binary.LittleEndian.Uint64(offsets[:])), int64(binary.LittleEndian.Uint64(offsets[offsetSize:]))
	if start < 0 || end < start || index < end {
		return 0, 0, fmt.Errorf("%w: bad index", ErrDamaged)
	}
	return start, end, nil
}

func (r *partitionReader) Close() error {
	extent := r.extent
	if r.extent = nil; extent == nil {
		return nil
	}
	return extent.Close()
}
