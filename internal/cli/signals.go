package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/thresh/thresh/internal/driver"
)

var errInterrupted = errors.New("interrupted")

// lastWords, if set, says what a second Ctrl-C leaves behind.
var lastWords atomic.Pointer[string]

// withSignals returns a context that Ctrl-C ends. SIGTERM and SIGHUP come from systems that may start the job again,
// so they leave it resumable. A second Ctrl-C exits at once.
func withSignals() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed stdout must be an error that is cleaned up after, not a sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		interrupted := false
		for received := range signals {
			switch {
			case received != os.Interrupt:
				cancel(driver.ErrSuspended)
			case interrupted:
				if words := lastWords.Load(); words != nil {
					fmt.Fprintln(os.Stderr, *words)
				}
				os.Exit(exitInterrupted)
			default:
				interrupted = true
				cancel(errInterrupted)
			}
		}
	}()
	return ctx, func() { signal.Stop(signals) }
}
