package format

import (
	"errors"
	"io"
	"sync"
)

// NewUserEncoder adapts an Encoder that a user's open makes on an io.Writer. abandon must be called when the task ends.
//
// Many libraries, such as compressors, write from a goroutine of their own, and so perhaps while the task is emptying
// out. What arrives between two of the encoder's calls is therefore held apart until the next.
func NewUserEncoder[T any](out *Output, open func(io.Writer) (Encoder[T], error)) (_ Encoder[T], abandon func(), err error) {
	e := &userEncoder[T]{part: sharedPart{out: out}}
	err = e.part.during(func() (err error) {
		e.Encoder, err = open(&e.part)
		return err
	})
	return e, func() { e.part.end(errAbandoned) }, err
}

type userEncoder[T any] struct {
	Encoder[T]
	part sharedPart
}

func (e *userEncoder[T]) Encode(record T) error {
	return e.part.during(func() error { return e.Encoder.Encode(record) })
}

func (e *userEncoder[T]) Close() error {
	return e.part.during(func() error {
		defer e.part.end(errClosedPart)
		return e.Encoder.Close()
	})
}

var (
	errAbandoned  = errors.New("the task has ended")
	errClosedPart = errors.New("thresh: a part was written to after its Encoder's Close had returned; it must not be kept")
)

// sharedPart is an Output that any goroutine may write to.
type sharedPart struct {
	mutex   sync.Mutex
	out     *Output
	inCall  bool   // the task is inside the encoder, and so is not touching out
	pending []byte // written while it was not
	ended   error  // why nothing more may be written
}

func (p *sharedPart) Write(data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case errors.Is(p.ended, errClosedPart): // the data would be lost from a job that succeeds
		panic(p.ended)
	case p.ended != nil:
		return 0, p.ended
	case p.inCall:
		return p.out.Write(data)
	}
	p.pending = append(p.pending, data...)
	return len(data), nil
}

// during makes one of the encoder's calls.
func (p *sharedPart) during(call func() error) error {
	p.setInCall(true)
	defer p.setInCall(false)
	return call()
}

func (p *sharedPart) setInCall(inCall bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.inCall = inCall; len(p.pending) > 0 {
		p.out.Buffer, p.pending = append(p.out.Buffer, p.pending...), p.pending[:0]
	}
}

func (p *sharedPart) end(why error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.ended == nil {
		p.ended = why
	}
}
