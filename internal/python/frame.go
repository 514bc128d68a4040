package python

import (
	"encoding/binary"
	"errors"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/python/pickle"
)

// A frame is a byte for its kind, the length of its body in four, and the body. _wire.py has the same kinds, and says
// what each body holds.
const (
	// To Python.
	frameStart  = 'S'
	frameMarks  = 'M'
	frameBatch  = 'B'
	framePiece  = 'P'
	frameLong   = 'L'
	frameFinish = 'F'
	// A bad record that the engine finds goes to Python and back, so that all are met in input order.
	frameRejected = 'R'
	// From Python.
	frameOutput = 'O'
	frameAlive  = 'A'
	frameEnough = 'E'
	frameFailed = 'X'
	frameDone   = 'D'

	frameHeader = 5
	// batchBytes is the size from which a batch is sent. A larger one would leave the processor's cache.
	batchBytes = 64 << 10
)

// appendFrame appends one whose body is a pickle of a list of the given items.
func appendFrame(dst []byte, kind byte, prelude, items []byte) []byte {
	start := len(dst)
	dst = append(append(append(dst, kind, 0, 0, 0, 0), pickle.Start...), prelude...)
	dst = append(append(append(dst, pickle.Open), items...), pickle.EndList, pickle.Stop)
	binary.LittleEndian.PutUint32(dst[start+1:], uint32(len(dst)-start-frameHeader))
	return dst
}

var errLongFrame = errors.New("a record is longer than --max-record")

// frameCutter cuts what Python writes into frames, each of which holds a tuple.
type frameCutter struct {
	max      int    // of a body
	begun    []byte // the start of a frame that is not complete yet
	splitter pickle.Splitter
	items    []pickle.Value
}

// cut calls use on each frame that block completes. The items are valid during the call.
func (c *frameCutter) cut(block []byte, use func(kind byte, items []pickle.Value) error) error {
	c.begun = append(c.begun, block...)
	rest := c.begun
	for len(rest) >= frameHeader {
		length := int(binary.LittleEndian.Uint32(rest[1:]))
		if length > c.max {
			return errLongFrame
		} else if len(rest) < frameHeader+length {
			break
		}
		tuple, err := pickle.Unwrap(rest[frameHeader:][:length])
		if err == nil {
			c.items, err = c.splitter.Split(c.items[:0], tuple)
		}
		if err == nil {
			err = use(rest[0], c.items)
		}
		if clear(c.items); err != nil {
			return err
		}
		rest = rest[frameHeader+length:]
	}
	if len(rest) < len(c.begun) {
		c.begun = append(memory.Emptied(c.begun), rest...)
	}
	return nil
}
