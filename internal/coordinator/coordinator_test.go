package coordinator_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/sched"
)

var (
	firstMap    = plan.TaskID{Stage: 0}
	firstReduce = plan.TaskID{Stage: 1}
)

func mapReduce(maps, reduces int) coordinator.Config {
	splits := plan.NewSplitList(plan.FileListOf(plan.File{Name: "empty"}))
	for range maps {
		splits.Add(0, 0, 0)
	}
	return coordinator.Config{
		Round: coordinator.Round{Plan: &plan.Plan{
			Graph: plan.Graph{
				Sources: make([]plan.Source, 1),
				Stages: []plan.Stage{
					{Name: "map", Kind: plan.Map, Shuffle: plan.None, ToShuffles: []int{0}},
					{Name: "reduce", Kind: plan.Reduce, Source: plan.None},
				},
				Shuffles: []plan.Shuffle{{Writers: []plan.Edge{{}}}},
			},
			Layout: plan.Layout{Tasks: []int{maps, reduces}, Partitions: []int{reduces}},
			Splits: []plan.SplitList{splits, {}},
		}},
		Policy: sched.Policy{MaxFailures: 4, MaxDeaths: 20},
		Epoch:  1,
		Logger: slog.New(slog.DiscardHandler),
	}
}

// client is a worker with one slot, which the test works by hand.
type client struct {
	t       *testing.T
	c       *coordinator.Coordinator
	request protocol.Request
	hangUp  context.CancelFunc
}

func join(t *testing.T, c *coordinator.Coordinator, addr string, held ...plan.AttemptID) *client {
	ctx, hangUp := context.WithCancel(t.Context())
	welcome := make(chan plan.WorkerID)
	go c.Join(ctx, protocol.Hello{Slots: 1, Addr: addr, Held: held}, func(order protocol.Order) { //nolint:errcheck // ends with the test
		if order.Welcome != 0 {
			welcome <- order.Welcome
		}
	})
	return &client{t: t, c: c, request: protocol.Request{Worker: <-welcome}, hangUp: hangUp}
}

// again repeats the last request. It returns no attempt if the request is held.
func (w *client) again() plan.AttemptID {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Millisecond)
	defer cancel()
	assignment, err := w.c.Next(ctx, w.request)
	if err != nil && ctx.Err() == nil {
		w.t.Fatal(err)
	}
	return assignment.Attempt
}

func (w *client) ask() plan.AttemptID {
	w.request.Seq++
	return w.again()
}

// finish reports an attempt that counted one and had the given digest, and asks for the next.
func (w *client) finish(attempt plan.AttemptID, digest uint64) plan.AttemptID {
	w.request.Report = &protocol.Report{Attempt: attempt, Outcome: plan.Finished, Result: plan.Result{
		Output: plan.MapOutput{Digest: digest}, Counters: map[string]int64{"tasks": 1},
	}}
	return w.ask()
}

func (w *client) die() {
	w.hangUp()
	synctest.Wait()
}

func wantCounted(t *testing.T, c *coordinator.Coordinator, want int64) {
	t.Helper()
	if got := c.Snapshot().Counters["tasks"]; got != want {
		t.Fatalf("%d tasks are counted, want %d", got, want)
	}
}

func TestRepeatedRequestGetsTheSameAnswerAndCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := coordinator.New(mapReduce(3, 1))
		w := join(t, c, "")
		second := w.finish(w.ask(), 0)
		if again := w.again(); second == 0 || again != second {
			t.Errorf("was given %v, and then %v", second, again)
		}
		w.ask() // a new request, with the old report
		wantCounted(t, c, 1)
	})
}

func TestRerunReplacesItsCountersAndIsRecordedAfterItsReadersAreRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := mapReduce(1, 2)
		var records []string
		config.Record = func(winner plan.Winner) {
			task, attempt := winner.Task, winner.Attempt
			records = append(records, config.Plan.Stages[task.Stage].Name+"="+attempt.String())
		}
		c := coordinator.New(config)
		doomed := join(t, c, "")
		doomed.finish(doomed.finish(doomed.ask(), 1), 0)
		wantCounted(t, c, 2)
		doomed.die()

		w := join(t, c, "")
		reduce := w.finish(w.ask(), 2)
		wantCounted(t, c, 1)
		w.finish(w.finish(reduce, 0), 0)
		wantCounted(t, c, 3)
		const want = "map=1.1 reduce=1.2 reduce=0.0 map=1.4 reduce=1.5 reduce=1.6"
		if err := c.Wait(t.Context()); err != nil || strings.Join(records, " ") != want {
			t.Errorf("%v, with the records %s", err, records)
		}
	})
}

func TestPrintedPartCannotBeRevoked(t *testing.T) {
	for digest, wantFailure := range map[uint64]bool{1: false, 2: true} {
		synctest.Test(t, func(t *testing.T) {
			c := coordinator.New(mapReduce(1, 2))
			doomed := join(t, c, "")
			doomed.finish(doomed.finish(doomed.ask(), 1), 0)
			if _, err := c.Take(t.Context(), firstReduce, 0, "part-00000"); err != nil {
				t.Fatal(err)
			}
			doomed.die()
			w := join(t, c, "")
			w.finish(w.finish(w.ask(), digest), 0)
			if err := c.Wait(t.Context()); wantFailure != (err != nil) || wantFailure && !strings.Contains(err.Error(), "already printed") {
				t.Errorf("a rerun with digest %d: %v", digest, err)
			}
		})
	}
}

func TestTakeHandsOutOnlyThePartThatIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := coordinator.New(mapReduce(1, 1))
		w := join(t, c, "")
		parts := []plan.Part{{Name: "part-00000"}, {Name: "_rejected.jsonl"}, {Sink: 1, Name: "part-00000"}}
		reduce := w.finish(w.ask(), 0)
		w.request.Report = &protocol.Report{Attempt: reduce, Outcome: plan.Finished, Result: plan.Result{Parts: parts}}
		w.ask()
		taken, err := c.Take(t.Context(), firstReduce, 0, "part-00000")
		if err != nil || !slices.Equal(taken, parts[:1]) || !slices.Equal(c.Parts(), parts[1:]) {
			t.Errorf("took %v, %v, which left %v", taken, err, c.Parts())
		}
	})
}

// A job that starts afresh at the same address has the same epoch, and gives out the same attempts.
func TestOtherCoordinatorsWorkersAreFenced(t *testing.T) {
	for _, epoch := range []uint64{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			old := join(t, coordinator.New(mapReduce(2, 1)), "")
			old.finish(old.ask(), 0)
			config := mapReduce(2, 1)
			config.Epoch = epoch
			c := coordinator.New(config)
			join(t, c, "").ask()

			_, err := c.Next(t.Context(), old.request)
			beatErr := c.Heartbeat(t.Context(), protocol.Beat{Worker: old.request.Worker})
			if !errors.Is(err, protocol.ErrNoSession) || !errors.Is(beatErr, protocol.ErrNoSession) {
				t.Errorf("epoch %d: Next gives %v, and Heartbeat %v", epoch, err, beatErr)
			}
			wantCounted(t, c, 0)
		})
	}
}

func TestLocateListsEveryAdoptedOutputAtItsNewAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maps = 4500
		config := mapReduce(maps, 1)
		config.Epoch = 2
		var held []plan.AttemptID
		for i := range maps {
			held = append(held, plan.AttemptID(i+1))
			config.Restored = append(config.Restored, plan.Winner{
				Task: plan.TaskID{Index: i}, Attempt: held[i], Result: plan.Result{Output: plan.MapOutput{Attempt: held[i], Addr: "old"}},
			})
		}
		c := coordinator.New(config)
		join(t, c, "new", held...)
		for from := 0; from < maps; {
			page, err := c.Locate(t.Context(), 0, 0, from)
			if err != nil || len(page) == 0 || len(page) == maps {
				t.Fatalf("a page of %d from %d: %v", len(page), from, err)
			}
			for _, output := range page {
				if output.Attempt != held[from] || output.Addr != "new" {
					t.Fatalf("task %d is at %+v", from, output)
				}
				from++
			}
		}
		if _, err := c.Locate(t.Context(), 0, 0, maps); err == nil {
			t.Error("a task past the last was located")
		}
	})
}

func TestRestoredBadRecordsCountAgainstTheLimit(t *testing.T) {
	config := mapReduce(1, 1)
	config.Epoch, config.MaxRejected = 2, 2
	config.Restored = []plan.Winner{
		{Task: firstMap, Attempt: 1, Result: plan.Result{Stats: plan.Stats{Rejected: 3}}}, {Task: firstReduce, Attempt: 2},
	}
	if err := coordinator.New(config).Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "--skip-bad-records 2") {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	c := coordinator.New(mapReduce(1, 1))
	for reason, hello := range map[string]protocol.Hello{
		"another job":          {Slots: 1, JobID: "other"},
		"different executable": {Slots: 1, Executable: "other"},
		"different plan":       {Slots: 1, Shape: "other"},
		"other flags":          {Slots: 1, Terms: "other"},
		"its own reason":       {Slots: 1, Unfit: "its own reason"},
		"0 slots":              {},
		"1000000 slots":        {Slots: 1_000_000},
	} {
		if err := c.Join(t.Context(), hello, nil); !errors.Is(err, protocol.ErrRefused) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestMixOfLoopbackAndOtherWorkersDrawsOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		config := mapReduce(1, 1)
		config.Logger = slog.New(slog.NewTextHandler(&log, nil))
		c := coordinator.New(config)
		for i, addr := range []string{"127.0.0.1:1", "[::1]:2", "192.0.2.1:3", "192.0.2.2:4", "127.0.0.1:5"} {
			join(t, c, addr) // the address is only noted
			if warnings := strings.Count(log.String(), "loopback"); warnings != min(i/2, 1) {
				t.Fatalf("%d warnings after %s", warnings, addr)
			}
		}
	})
}

func TestShortJobStaysForWorkersThatWereWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := mapReduce(0, 0)
		config.Remote = true
		c := coordinator.New(config)
		told := make(chan *protocol.End, 1)
		time.AfterFunc(300*time.Millisecond, func() {
			_ = c.Join(t.Context(), protocol.Hello{Slots: 1}, func(order protocol.Order) { told <- order.End })
		})
		if err := c.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		if c.End(protocol.End{}); len(told) == 0 || <-told == nil {
			t.Error("the worker was not told of the end")
		}
	})
}
