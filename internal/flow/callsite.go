package flow

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
)

// Misuse has the job refused, naming the line of the user's code that is being run.
func (b *Builder) Misuse(format string, args ...any) {
	b.Fail(MisuseError{fmt.Errorf("%s: %w", callSite().place, fmt.Errorf(format, args...))})
}

// MisuseError is a fault that only a change to the program can mend.
type MisuseError struct{ error }

func (e MisuseError) Unwrap() error { return e.error }

// site is a call from the user's code into the public API.
type site struct{ function, place string }

func (s site) String() string { return s.function + " at " + s.place }

// callSite is the call that is under way.
func callSite() site {
	this := reflect.TypeFor[site]().PkgPath()
	public := strings.TrimSuffix(this, "/internal/flow")
	callers := make([]uintptr, 24)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	var function string
	for {
		frame, more := frames.Next()
		name, ours := strings.CutPrefix(frame.Function, public+".")
		if !ours {
			name, ours = strings.CutPrefix(frame.Function, this+".")
		}
		if !ours && strings.HasPrefix(frame.Function, public+"/parquet.") {
			name, ours = frame.Function[len(public)+1:], true
		}
		if !ours || !more {
			return site{function, fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)}
		}
		function, _, _ = strings.Cut(name, "[")
	}
}

// Operator names the operator that the user called, for one that others are built on.
func Operator() string { return callSite().function }
