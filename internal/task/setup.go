package task

import (
	"io"
	"sync/atomic"
)

// setUp is a value that an attempt has asked for. Its key tells which of a job's set-ups it is.
type setUp struct {
	key   *byte
	value any
}

// setUpOnce returns a function that calls open once an attempt, and then remembers what it returned.
func setUpOnce[S any](open func(*Attempt) (S, error)) func(*Attempt) (S, error) {
	type opened struct {
		value S
		err   error
	}
	key := new(byte)
	return func(a *Attempt) (S, error) {
		if a.ended {
			panic(errEnded)
		}
		for _, s := range a.setUps {
			if s.key == key {
				known := s.value.(*opened)
				return known.value, known.err
			}
		}
		value, err := open(a)
		a.setUps = append(a.setUps, setUp{key, &opened{value, err}})
		return value, err
	}
}

// hasPerAttempt says that some code in this process has such values. Each helper would open a value of its own, so no
// partition is then reduced in pieces.
var hasPerAttempt atomic.Bool

// PerAttempt returns a function that gives each attempt a value of its own, which is closed before the attempt reports.
func PerAttempt[S any](open func(*Attempt) (S, error)) func(*Attempt) (S, error) {
	hasPerAttempt.Store(true)
	return setUpOnce(func(a *Attempt) (S, error) {
		value, err := open(a)
		if closer, ok := any(value).(io.Closer); ok && err == nil {
			a.closers = append(a.closers, closer)
		}
		return value, err
	})
}

// closeSetUps closes the attempt's own values, last first, since a later one may use an earlier one.
func (a *Attempt) closeSetUps() {
	for len(a.closers) > 0 {
		last := a.closers[len(a.closers)-1]
		a.closers = a.closers[:len(a.closers)-1]
		a.Fail(Protect(last.Close))
	}
}

// PerProcess returns a function that gives all attempts the same value, and one that closes it.
func PerProcess[S any](open func(*Attempt) (S, error)) (get func(*Attempt) (S, error), release func() error) {
	var shared cache[S]
	var opened atomic.Pointer[io.Closer]
	get = setUpOnce(func(a *Attempt) (S, error) {
		return shared.get(a, 0, 0, func() (S, error) {
			value, err := open(a)
			if closer, ok := any(value).(io.Closer); ok && err == nil {
				opened.Store(&closer)
			}
			return value, err
		})
	})
	return get, func() error {
		if closer := opened.Swap(nil); closer != nil {
			return Protect((*closer).Close)
		}
		return nil
	}
}

// Protect calls a user's function, and turns its panic into an error.
func Protect(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = PanicFailure(cause)
		}
	}()
	return call()
}
