package lab

import (
	"errors"
	"net"
	"os"
	"sync"
	"testing"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc"
)

func TestRepeatedReportIsNotCountedForAnotherMap(t *testing.T) {
	t.Chdir(t.TempDir())
	wait, err := Coordinate("socket", []string{"a", "b"}, 1)
	check(t, err)
	client := rpc.DialUnix("socket")
	defer client.Close()
	job, err := client.Describe(t.Context())
	check(t, err)
	recap, err := client.Recap(t.Context(), 0)
	check(t, err)
	// A worker that is left from the last job at this socket must not decide which folder this job is in.
	if err := client.Join(t.Context(), protocol.Hello{JobID: "earlier", Addr: "elsewhere"}, nil); !errors.Is(err, protocol.ErrRefused) {
		t.Errorf("another job's worker got %v", err)
	}
	welcome := make(chan plan.WorkerID, 1)
	go func() {
		_ = client.Join(t.Context(), protocol.Hello{JobID: job.ID, Shape: recap.Open.Shape, Slots: 1}, func(order protocol.Order) {
			if order.Welcome != 0 {
				welcome <- order.Welcome
			}
		})
	}()
	request := protocol.Request{Worker: <-welcome}
	next := func(report *protocol.Report) protocol.Assignment {
		request.Seq, request.Report = request.Seq+1, report
		assignment, err := client.Next(t.Context(), request)
		check(t, err)
		return assignment
	}

	finished := &protocol.Report{Attempt: next(nil).Attempt, Outcome: plan.Finished}
	second := next(finished)
	again := next(finished)
	if again.Task != second.Task {
		t.Errorf("got task %v, though %v has not been done", again.Task, second.Task)
	}

	request.Last = true
	next(&protocol.Report{Attempt: again.Attempt, Outcome: plan.Failed, Failure: protocol.Failure{Permanent: true}})
	if wait() == nil {
		t.Error("the job succeeded")
	}
}

func TestOneOfManyReplacesAStaleSocket(t *testing.T) {
	t.Chdir(t.TempDir())
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: "socket"})
	check(t, err)
	stale.SetUnlinkOnClose(false)
	check(t, stale.Close())

	winners := make(chan net.Listener, 8)
	var racers sync.WaitGroup
	for range cap(winners) {
		racers.Go(func() {
			if l, err := listen("socket"); err == nil {
				winners <- l
			}
		})
	}
	racers.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d took the socket", len(winners))
	}
	check(t, (<-winners).Close())
	if _, err := os.Lstat("socket"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket is left: %v", err)
	}
}
