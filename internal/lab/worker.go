package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
	"github.com/thresh/thresh/internal/worker"
)

const (
	// patience is short, because an absent coordinator has most likely finished, and the next may run another plugin.
	patience = 700 * time.Millisecond
	// slotMemory is for sorting. Only what is touched counts, and a larger partition is sorted on disk.
	slotMemory = 256 << 20
)

// ErrNoJob is what a worker finds that starts after the end, which the lab's scripts do as a matter of course.
var ErrNoJob = errors.New("no job is running")

// Work runs tasks of the job at socket, one at a time and in the working directory, until the job ends.
func Work[KV Pair](socket string, mapf func(string, string) []KV, reducef func(string, []string) string) error {
	ctx := context.Background()
	client := rpc.DialUnix(socket)
	defer client.Close()
	var job protocol.Job
	var recap protocol.Recap
	err := worker.Persist(ctx, patience, func() (err error) {
		if err := checkOwner(socket); err != nil {
			return err
		}
		if job, err = client.Describe(ctx); err == nil {
			recap, err = client.Recap(ctx, 0)
		}
		return err
	})
	if err != nil {
		return explainAbsence(socket, err)
	}

	folder, err := openFolder(job, recap.Open.Layout.Tasks[reduceStage])
	if err != nil {
		return err
	}
	program, coordinator := newProgram(mapf, reducef), &publisher{Coordinator: client, folder: folder}
	layout, rounds := recap.Open.Layout, worker.NewRounds()
	layout.Staging = []string{folder.private}
	rounds.Open(task.NewRound(program, layout), worker.Built{Shape: program.Shape()})
	end, err := worker.Run(ctx, worker.Config{
		Rounds: rounds,
		Env: task.Env{
			Coordinator: coordinator,
			MapOutputs:  mapStore{folder},
			FS:          storage.Local{},
			Scratch:     folder.private,
			Logger:      slog.Default(),
		},
		Job: job,
		Hello: protocol.Hello{
			JobID: job.ID, Name: fmt.Sprint(os.Getpid()), Addr: folder.identity,
		},
		Budget:    memory.Budget{Slots: 1, Arena: slotMemory},
		Patience:  patience,
		Reconnect: client.Close,
	})
	switch {
	case err != nil && !coordinator.welcomed:
		return explainAbsence(socket, err)
	case err != nil:
		return err
	case end.Error == "" || strings.HasPrefix(end.Error, jobFailed):
		folder.close()
	}
	if end.Error != "" {
		summary, _, _ := strings.Cut(end.Error, "\n") // the coordinator prints the stack
		return errors.New(summary)
	}
	return nil
}

func explainAbsence(socket string, err error) error {
	if errors.Is(err, protocol.ErrRefused) {
		return err
	}
	return fmt.Errorf("%w at %s", ErrNoJob, socket)
}
