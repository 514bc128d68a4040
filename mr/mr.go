// Package mr is the interface of the MapReduce lab in MIT's 6.824 and 6.5840, on Thresh's engine. Programs, plugins
// and tests that were written for the lab, from 2020 to 2026, run on it unchanged.
//
// A coordinator and its workers meet at a Unix socket: the one in the variable MR_SOCKET, or else
// /var/tmp/5840-mr-UID. The workers share a working directory, where they read the inputs and leave the files
// mr-out-0, mr-out-1 and so on.
package mr

import (
	"fmt"
	"os"
	"slices"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/lab"
)

// KeyValue is a pair that a map function emits. Both may be any bytes. It will never have a third field.
type KeyValue struct{ Key, Value string }

// Worker runs tasks, one at a time, and returns when the job has ended, or within a second if there is none.
// It prints any other reason for returning on stderr.
//
// mapf gets a file's name as the coordinator was given it, and all of its contents. reducef gets each key once, with
// its values in the order of the inputs. Either is called again for a task that crashes, or takes over ten seconds.
func Worker(mapf func(filename, contents string) []KeyValue, reducef func(key string, values []string) string) {
	WorkerAt(lab.DefaultSocket(), mapf, reducef)
}

// WorkerAt is [Worker] for the job at the given socket.
func WorkerAt(socket string, mapf func(filename, contents string) []KeyValue, reducef func(key string, values []string) string) {
	if err := lab.Work(socket, mapf, reducef); err != nil {
		fmt.Fprintln(os.Stderr, "mr: worker:", printable.Lines(err.Error()))
	}
}

// Coordinator hands out the tasks of one job. Its methods are safe for concurrent use.
type Coordinator struct {
	done chan struct{}
	err  error // set before done is closed
}

// Master is the name that [Coordinator] had in 2020.
type Master = Coordinator

// MakeCoordinator starts a job with a map task for each file, and returns at once. The files' names are relative to
// the workers' directory. A job that cannot start is done already, with an error.
func MakeCoordinator(files []string, nReduce int) *Coordinator {
	return MakeCoordinatorAt(lab.DefaultSocket(), files, nReduce)
}

// MakeMaster is the name that [MakeCoordinator] had in 2020.
func MakeMaster(files []string, nReduce int) *Master { return MakeCoordinator(files, nReduce) }

// MakeCoordinatorAt is [MakeCoordinator] at the given socket.
func MakeCoordinatorAt(socket string, files []string, nReduce int) *Coordinator {
	c := &Coordinator{done: make(chan struct{})}
	if wait, err := lab.Coordinate(socket, slices.Clone(files), nReduce); err != nil {
		c.finish(err)
	} else {
		go func() { c.finish(wait()) }()
	}
	return c
}

func (c *Coordinator) finish(err error) {
	if c.err = err; err != nil {
		fmt.Fprintln(os.Stderr, "mr: coordinator:", printable.Lines(err.Error())) // lab programs never call Err
	}
	close(c.done)
}

// Done reports whether the job has ended, with all of its output in place unless it failed. The program may then exit.
func (c *Coordinator) Done() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Err says why the job failed. It is nil if the job succeeded, or is not done.
func (c *Coordinator) Err() error {
	if !c.Done() {
		return nil
	}
	return c.err
}
