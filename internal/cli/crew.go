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
	"github.com/thresh/thresh/internal/engine"
	"github.com/thresh/thresh/internal/launch"
	"github.com/thresh/thresh/internal/op"
	"github.com/thresh/thresh/internal/rpc"
)

// unknownSlots is what a job is cut up for when nobody can tell how many workers will come.
const unknownSlots = 8

// leastTimeToJoin lets a worker start on a busy machine, however short the job's timeouts are.
const leastTimeToJoin = time.Minute

// uiSecretVariable sets the status page's secret, for a monitor that has to know it before the job starts.
const uiSecretVariable = "THRESH_UI_SECRET"

// anyAddress is a free port on every interface.
const anyAddress = ":0"

// crew is a job's workers in other processes. A plain run has none, and its crew is nil.
type crew struct {
	listener   net.Listener
	token      rpc.Token
	slots      int
	remote     bool
	supervisor *launch.Supervisor // nil if the workers are started by others
	logger     *slog.Logger
}

// newCrew binds the coordinator's port, if the flags ask for workers.
func (j *jobFlags) newCrew(cmd *cobra.Command, config engine.Config, stderr io.Writer) (*crew, error) {
	switch {
	case j.workers == 0 && j.listen == "":
		return nil, nil
	case j.workers > 0 && j.listen != "" && j.cluster == "":
		return nil, op.Usagef("give either --workers, to start workers here, or --listen, to wait for workers started elsewhere")
	}
	c := &crew{slots: max(unknownSlots, j.workerPods*max(config.Slots, 1)), remote: j.listen != "" || j.cluster != "", logger: config.Logger}
	token, given, err := j.token(rpc.ReadOrCreateToken)
	switch {
	case err != nil:
		return nil, err
	case !given && j.workers == 0:
		return nil, op.Usagef("--listen needs a secret to share with the workers: give --token-file, which is made if it is missing, or set %s", launch.TokenVariable)
	case !given:
		token = rpc.NewToken()
	}
	c.token = token
	addr := "127.0.0.1:0"
	if c.remote {
		addr = cmp.Or(j.listen, anyAddress)
	}
	if c.listener, err = new(net.ListenConfig).Listen(cmd.Context(), "tcp", addr); err != nil {
		return nil, err
	}
	if j.workers == 0 {
		return c, nil
	}

	if config.Memory == 0 && !c.remote { // they share this machine
		config.Memory = max(engine.DefaultMemory()/int64(j.workers), engine.MinMemory)
	}
	worker, err := j.worker(c.listener.Addr().String(), config.Resources)
	if err != nil {
		return nil, err
	}
	worker.Token = token.Reveal()
	if j.cluster == onSlurm {
		c.supervisor, c.slots, err = j.superviseInSlurm(cmd.Context(), worker, config.Resources, stderr)
		return c, err
	}
	c.slots = j.workers * cmp.Or(config.Slots, runtime.GOMAXPROCS(0))
	c.supervisor = &launch.Supervisor{Count: j.workers, Command: worker.Command, Stderr: stderr}
	if config.TaskTimeout > 0 { // a worker builds the job before it joins, which is user code too
		c.supervisor.JoinWithin = max(config.TaskTimeout, leastTimeToJoin)
	}
	return c, nil
}

// worker is how to start a worker that is supervised from here, but for its token.
func (p *processFlags) worker(addr string, resources engine.Resources) (launch.Worker, error) {
	name, err := os.Executable()
	executable := func() string {
		path, _ := engine.Executable() // it fails only if the call above does
		return path
	}
	return launch.Worker{Executable: executable, Name: name, Args: append(p.workerArgs(addr, resources), "--supervised")}, err
}

// workerArgs is a worker's command line. Resources that are zero are left to it.
func (p *processFlags) workerArgs(addr string, resources engine.Resources) []string {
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
			err = op.Usagef("%s: %w", launch.TokenVariable, err)
		}
	default:
		return token, false, nil
	}
	return token, true, err
}

func (c *crew) forEngine() *engine.Crew {
	if c == nil {
		return nil
	}
	return &engine.Crew{Run: c.run, Slots: c.slots, Remote: c.remote}
}

func (c *crew) run(ctx context.Context, job *coordinator.Coordinator) error {
	server := rpc.Serve(rpc.Secure(c.listener, c.token), job)
	defer server.Close()
	if c.supervisor == nil {
		c.logger.Info(fmt.Sprintf("waiting for workers at %s", c.listener.Addr()))
		<-ctx.Done()
		return nil
	}
	c.supervisor.Joined, c.supervisor.Settled = job.Joined, job.Settled()
	c.supervisor.HasJoined = func(pid int) bool { return job.HasJoined(engine.WorkerName(pid)) }
	// A worker that is stopped or stuck is as good as dead, and is replaced like one.
	job.OnSilence(func(name string) {
		c.supervisor.Kill(func(pid int) bool { return engine.WorkerName(pid) == name })
	})
	err := c.supervisor.Run(ctx)
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// explain adds to the job's error what only the workers' parent knows.
func (c *crew) explain(err error) error {
	if c != nil && c.supervisor != nil && errors.Is(err, coordinator.ErrKillsWorkers) {
		return fmt.Errorf("%w; the last time: %s", err, c.supervisor.LastDeath())
	}
	return err
}
