package lab

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
)

// Package mr tests whole jobs. Here attempts finish in orders that real processes would take too long to hit.

const reducers = 3

var mapTask, reduceTask = plan.TaskID{Stage: mapStage}, plan.TaskID{Stage: reduceStage}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prepared(t *testing.T, id string) *folder {
	f, err := openFolder(protocol.Job{ID: id}, reducers)
	check(t, err)
	check(t, f.prepare())
	return f
}

func newFolder(t *testing.T) *folder {
	t.Chdir(t.TempDir())
	return prepared(t, "JOB")
}

// mapped is a finished map attempt, with so little memory that it spilled many times. Its values are its id.
func mapped(t *testing.T, f *folder, attempt plan.AttemptID, records int) claim {
	check(t, os.Mkdir(f.attemptDir(attempt), 0o700))
	file, err := mapStore{f}.Create(t.Context(), attempt, reducers)
	check(t, err)
	writer := shuffle.NewWriter(file, reducers, make(memory.Block, 1024))
	for i := range records {
		check(t, writer.Add(i%reducers, []byte("key"), []byte(attempt.String())))
	}
	check(t, writer.Close())
	output, err := file.Close()
	check(t, err)
	return claim{Attempt: attempt, Output: plan.MapOutput{Task: mapTask, Indexes: output.Indexes}}
}

func reduced(t *testing.T, f *folder, attempt plan.AttemptID, input uint64) claim {
	check(t, os.Mkdir(f.attemptDir(attempt), 0o700))
	check(t, os.WriteFile(numbered(f.attemptDir(attempt), 0), []byte(attempt.String()), 0o666))
	return claim{Attempt: attempt, Input: input}
}

func wantWinner(t *testing.T, f *folder, task plan.TaskID, ours claim, want plan.AttemptID) {
	t.Helper()
	winner, err := f.publish(task, ours)
	check(t, err)
	if task == mapTask && winner.Attempt != want {
		t.Fatalf("attempt %s won, want %s", winner.Attempt, want)
	}
	if task == mapTask && !(mapStore{f}).intact(winner.Output) {
		t.Fatal("the files are not the winner's")
	}
	if text, _ := os.ReadFile("mr-out-0"); task == reduceTask && string(text) != want.String() {
		t.Fatalf("the file is that of attempt %s, want %s", text, want)
	}
}

func TestRacingMapsAgree(t *testing.T) {
	for range 20 {
		f := newFolder(t)
		winners := make([]plan.AttemptID, 4)
		start := make(chan struct{})
		var racers sync.WaitGroup
		for i := range winners {
			ours := mapped(t, f, plan.AttemptID(i+1), 300)
			racers.Go(func() {
				<-start
				winner, err := f.publish(mapTask, ours)
				if err != nil {
					t.Error(err)
				}
				winners[i] = winner.Attempt
			})
		}
		close(start)
		racers.Wait()
		if len(slices.Compact(slices.Clone(winners))) != 1 {
			t.Fatalf("the winners are %v", winners)
		}
		wantWinner(t, f, mapTask, mapped(t, f, 9, 1), winners[0])
	}
}

func TestLoserCompletesADeadWinnersWork(t *testing.T) {
	f := newFolder(t)
	wantWinner(t, f, mapTask, mapped(t, f, 1, 9), 1)
	check(t, os.Rename("mr-0-2", filepath.Join(f.private, "claim-0-0-0", "2"))) // as if it had died before this one
	wantWinner(t, f, mapTask, mapped(t, f, 2, 9), 1)
}

func TestDamagedOutputIsReplacedOnce(t *testing.T) {
	f := newFolder(t)
	wantWinner(t, f, mapTask, mapped(t, f, 1, 300), 1)
	check(t, os.Truncate("mr-0-1", 100))
	wantWinner(t, f, mapTask, mapped(t, f, 2, 300), 2)
	wantWinner(t, f, mapTask, mapped(t, f, 3, 300), 2)
}

func TestOnlyNewerInputReplacesAReduce(t *testing.T) {
	f := newFolder(t)
	wantWinner(t, f, reduceTask, reduced(t, f, 2, 10), 2)
	wantWinner(t, f, reduceTask, reduced(t, f, 1, 10), 2)
	wantWinner(t, f, reduceTask, reduced(t, f, 4, 11), 4)
	wantWinner(t, f, reduceTask, reduced(t, f, 3, 10), 4)
}

func TestEarlierJobIsShutOut(t *testing.T) {
	t.Chdir(t.TempDir())
	const notOurs = ".thresh-mr-notes"
	check(t, os.Mkdir(notOurs, 0o700))
	defer func() { check(t, os.Remove(notOurs)) }()
	old := prepared(t, rand.Text())
	first, late := mapped(t, old, 1, 9), reduced(t, old, 2, 10)
	wantWinner(t, old, mapTask, first, 1)

	f := prepared(t, "NEW")
	if (mapStore{f}).intact(first.Output) {
		t.Error("the earlier job's files pass for those of the same attempt in this one")
	}
	if _, err := old.publish(reduceTask, late); err == nil {
		t.Error("the earlier job still publishes")
	}
}

func TestIntermediateFormat(t *testing.T) {
	golden, err := os.ReadFile("testdata/mr-0-0.golden")
	check(t, err)
	f := newFolder(t)
	wantWinner(t, f, mapTask, mapped(t, f, 1, 4), 1)
	got, err := os.ReadFile("mr-0-0")
	check(t, err)
	if fmt.Sprintf("%q\n", got) != string(golden) {
		t.Errorf("the format has changed, and needs a new version:\n%q", got)
	}
}
