package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/thresh/thresh/internal/coordinator"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/launch"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/rpc"
	"github.com/thresh/thresh/internal/worker"
)

// unknownSlots is what a job is cut up for when nobody can tell how many workers will come.
const unknownSlots = 8

// leastTimeToJoin lets a worker start on a busy machine, however short the job's timeouts are.
const leastTimeToJoin = time.Minute

// uiSecretVariable sets the status page's secret, for a monitor that has to know it before the job starts.
const uiSecretVariable = "THRESH_UI_SECRET"

// anyAddress is a free port on every interface.
const anyAddress = ":0"

// workerPool is a job's workers in other processes. A plain run has none, and its pool is nil.
type workerPool struct {
	listener   net.Listener
	token      rpc.Token
	slots      int
	remote     bool
	supervisor *launch.Supervisor // nil if the workers are started by others
	logger     *slog.Logger
}

// newPool binds the coordinator's port, if the flags ask for workers.
func (j *jobFlags) newPool(cmd *cobra.Command, config driver.Config, stderr io.Writer) (*workerPool, error) {
	switch {
	case j.workers == 0 && j.listen == "":
		return nil, nil
	case j.workers > 0 && j.listen != "" && j.cluster == "":
		return nil, plan.Usagef("give either --workers, to start workers here, or --listen, to wait for workers started elsewhere")
	}
	p := &workerPool{slots: max(unknownSlots, j.workerPods*max(config.Slots, 1)), remote: j.listen != "" || j.cluster != "", logger: config.Logger}
	token, given, err := j.token(rpc.ReadOrCreateToken)
	switch {
	case err != nil:
		return nil, err
	case !given && j.workers == 0:
		return nil, plan.Usagef("--listen needs a secret to share with the workers: give --token-file, which is made if it is missing, or set %s", launch.TokenVariable)
	case !given:
		token = rpc.NewToken()
	}
	p.token = token
	addr := "127.0.0.1:0"
	if p.remote {
		addr = cmp.Or(j.listen, anyAddress)
	}
	if p.listener, err = new(net.ListenConfig).Listen(cmd.Context(), "tcp", addr); err != nil {
		return nil, err
	}
	if j.workers == 0 {
		return p, nil
	}

	if config.Memory == 0 && !p.remote { // they share this machine
		config.Memory = max(memory.DefaultBudget()/int64(j.workers), memory.MinBudget)
	}
	worker, err := j.worker(p.listener.Addr().String(), config.Resources)
	if err != nil {
		return nil, err
	}
	worker.Token = token.Reveal()
	if j.cluster == onSlurm {
		p.supervisor, p.slots, err = j.superviseInSlurm(cmd.Context(), worker, config, stderr)
		return p, err
	}
	p.slots = j.workers * cmp.Or(config.Slots, runtime.GOMAXPROCS(0))
	p.supervisor = &launch.Supervisor{Count: j.workers, Command: worker.Command, Stderr: stderr}
	if config.TaskTimeout > 0 { // a worker builds the job before it joins, which is user code too
		p.supervisor.JoinWithin = max(config.TaskTimeout, leastTimeToJoin)
	}
	return p, nil
}

// worker is how to start a worker that is supervised from here, but for its token.
func (p *processFlags) worker(addr string, resources worker.Resources) (launch.Worker, error) {
	name, err := os.Executable()
	executable := func() string {
		path, _ := worker.Executable() // it fails only if the call above does
		return path
	}
	return launch.Worker{Executable: executable, Name: name, Args: append(p.workerArgs(addr, resources), "--supervised")}, err
}

// workerArgs is a worker's command line. Resources that are zero are left to it.
func (p *processFlags) workerArgs(addr string, resources worker.Resources) []string {
	args := []string{"worker", addr}
	if p.quiet {
		args = append(args, "--quiet")
	}
	if p.verbose {
		args = append(args, "--verbose")
	}
	if resources.Memory > 0 {
		args = append(args, fmt.Sprint("--memory=", resources.Memory))
	}
	if resources.Slots > 0 {
		args = append(args, fmt.Sprint("--slots=", resources.Slots))
	}
	if resources.Workdir != "" {
		args = append(args, "--workdir="+resources.Workdir)
	}
	return args
}

// takeSecrets moves the secrets out of the environment, which the programs that a job starts would inherit.
func (p *processFlags) takeSecrets() error {
	p.tokenText, p.uiSecret = os.Getenv(launch.TokenVariable), os.Getenv(uiSecretVariable)
	return errors.Join(os.Unsetenv(launch.TokenVariable), os.Unsetenv(uiSecretVariable))
}

// token returns the job's secret, if one was given.
func (p *processFlags) token(read func(path string) (rpc.Token, error)) (token rpc.Token, given bool, err error) {
	switch {
	case p.tokenFile != "":
		token, err = read(p.tokenFile)
	case p.tokenText != "":
		if token, err = rpc.ParseToken(p.tokenText); err != nil {
			err = plan.Usagef("%s: %w", launch.TokenVariable, err)
		}
	default:
		return token, false, nil
	}
	return token, true, err
}

func (p *workerPool) forDriver() *driver.WorkerPool {
	if p == nil {
		return nil
	}
	pool := &driver.WorkerPool{Run: p.run, Slots: p.slots, Remote: p.remote}
	if p.supervisor == nil {
		pool.Listens = p.listener.Addr().String()
	}
	return pool
}

func (p *workerPool) run(ctx context.Context, job *coordinator.Coordinator) error {
	server := rpc.Serve(rpc.Secure(p.listener, p.token), job)
	defer server.Close()
	if p.supervisor == nil {
		p.logger.Info(fmt.Sprintf("waiting for workers at %s", p.listener.Addr()))
		<-ctx.Done()
		return nil
	}
	p.supervisor.Joined, p.supervisor.Settled = job.Joined, job.Settled()
	p.supervisor.HasJoined = func(pid int) bool { return job.HasJoined(worker.Name(pid)) }
	// A worker that is stopped or stuck is as good as dead, and is replaced like one.
	job.OnSilence(func(name string) {
		p.supervisor.Kill(func(pid int) bool { return worker.Name(pid) == name })
	})
	err := p.supervisor.Run(ctx)
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// explain adds to the job's error what only the workers' parent knows.
func (p *workerPool) explain(err error) error {
	if p != nil && p.supervisor != nil && errors.Is(err, coordinator.ErrKillsWorkers) {
		return fmt.Errorf("%w; the last time: %s", err, p.supervisor.LastDeath())
	}
	return err
}
