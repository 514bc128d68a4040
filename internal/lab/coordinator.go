package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc"
	"github.com/thresh/thresh/internal/sched"
	"github.com/thresh/thresh/internal/task"
)

// policy has no worker timeout: the ten-second rule covers a silent worker too.
var policy = sched.Policy{
	// The lab's crash test ends one call in three. To a lab program a panic is a crash, so it gets as many tries.
	MaxFailures:  20,
	MaxDeaths:    20,
	BackupAfter:  10 * time.Second,
	SharedOutput: true,
}

// jobFailed starts the End of a job that has failed, as opposed to that of one worker.
const jobFailed = "the job failed: "

// Coordinate starts a job, and returns once workers can join it at socket. Then wait must be called: it returns when
// the job has ended, the workers have been told, and the socket is gone.
func Coordinate(socket string, files []string, reducers int) (wait func() error, err error) {
	if reducers < 1 || reducers > plan.MaxPartitions {
		return nil, fmt.Errorf("the number of reducers must be from 1 to %d, not %d", plan.MaxPartitions, reducers)
	}
	listener, err := listen(socket)
	if err != nil {
		return nil, fmt.Errorf("socket %s: %w", socket, err)
	}

	layout := plan.Layout{Tasks: []int{mapStage: len(files), reduceStage: reducers}, Partitions: []int{reducers}}
	job := protocol.Job{ID: rand.Text(), Args: files}
	c := coordinator.New(coordinator.Config{
		Round: coordinator.Round{
			Plan:  &plan.Plan{Graph: graph, Layout: layout, Splits: []plan.SplitList{mapStage: splitEach(files), reduceStage: {}}},
			Shape: (&task.Program{Graph: graph}).Shape(),
		},
		Job:    job,
		Policy: policy,
		Epoch:  1,
		Logger: slog.Default(),
	})
	server := rpc.Serve(listener, &oneFolder{Coordinator: c, jobID: job.ID})

	return func() error {
		defer server.Close()
		var end protocol.End
		err := c.Wait(context.Background())
		if err != nil {
			end.Error = jobFailed + err.Error()
		}
		c.End(end)
		return err
	}, nil
}

// splitEach gives each file a map task of its own. The files are not looked at, so their sizes stay zero.
func splitEach(names []string) plan.SplitList {
	var files plan.FileListBuilder
	for _, name := range names {
		files.Add(plan.File{Name: name, Path: name})
	}
	splits := plan.NewSplitList(files.Finish())
	for i := range names {
		splits.Add(i, 0, 0)
	}
	return splits
}

// oneFolder admits only workers that share the first one's folder. With two folders a job could succeed, and leave
// part of its output in each.
type oneFolder struct {
	protocol.Coordinator
	jobID  string
	first  sync.Once
	folder string
}

func (c *oneFolder) Join(ctx context.Context, hello protocol.Hello, obey func(protocol.Order)) error {
	if hello.JobID != c.jobID { // a worker of the last job at this socket, which is refused and must not count as the first
		return c.Coordinator.Join(ctx, hello, obey)
	}
	c.first.Do(func() { c.folder = hello.Addr })
	if hello.Addr != c.folder {
		hello.Unfit = "its working directory is not that of the job's first worker"
	}
	return c.Coordinator.Join(ctx, hello, obey)
}
