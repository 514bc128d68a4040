package s3

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// blockSize is the unit in which scratch space is lent. What a block does not fill is a hole in the file.
const blockSize = 1 << 20

// scratch is one unlinked file that all uploads share, so that any number of them cost one descriptor and no memory.
type scratch struct {
	dir string

	mu     sync.Mutex
	file   *os.File // nil while no block is lent
	blocks int64    // in the file
	free   []int64
}

// lend returns the offset of a block.
func (s *scratch) lend() (*os.File, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, 0, err
		}
		file, err := os.CreateTemp(s.dir, "upload-")
		if err != nil {
			return nil, 0, err
		}
		if err := os.Remove(file.Name()); err != nil {
			return nil, 0, errors.Join(err, file.Close())
		}
		s.file = file
	}
	if last := len(s.free) - 1; last >= 0 {
		offset := s.free[last]
		s.free = s.free[:last]
		return s.file, offset, nil
	}
	s.blocks++
	return s.file, (s.blocks - 1) * blockSize, nil
}

func (s *scratch) takeBack(blocks []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, blocks...)
	if s.file != nil && int64(len(s.free)) == s.blocks {
		_ = s.file.Close() // nothing in it is needed
		s.file, s.blocks, s.free = nil, 0, nil
	}
}

// spool holds the bytes of one request in scratch blocks, from where they can be sent again and again.
type spool struct {
	scratch *scratch
	file    *os.File
	blocks  []int64
	size    int64
}

func (s *spool) append(p []byte) error {
	for len(p) > 0 {
		if s.size == int64(len(s.blocks))*blockSize {
			file, block, err := s.scratch.lend()
			if err != nil {
				return s.explain(err)
			}
			s.file, s.blocks = file, append(s.blocks, block)
		}
		chunk, offset := s.locate(p, s.size)
		if _, err := s.file.WriteAt(chunk, offset); err != nil {
			return s.explain(err)
		}
		s.size += int64(len(chunk))
		p = p[len(chunk):]
	}
	return nil
}

func (s *spool) explain(err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("writing in %s: %w", s.scratch.dir, err)
}

// locate returns as much of p as fits in the block that holds position, and where that lies in the file.
func (s *spool) locate(p []byte, position int64) ([]byte, int64) {
	within := position % blockSize
	return p[:min(int64(len(p)), blockSize-within)], s.blocks[position/blockSize] + within
}

// ReadAt reads within the spool's size.
func (s *spool) ReadAt(p []byte, position int64) (n int, err error) {
	for n < len(p) && err == nil {
		chunk, offset := s.locate(p[n:], position+int64(n))
		var read int
		read, err = s.file.ReadAt(chunk, offset)
		n += read
	}
	return n, err
}

func (s *spool) reader() io.ReadSeeker { return io.NewSectionReader(s, 0, s.size) }

// release gives the blocks back. It leaves the fields alone: the HTTP client may still be reading a request that it
// has given up.
func (s *spool) release() { s.scratch.takeBack(s.blocks) }
