package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/launch"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc"
	"github.com/thresh/thresh/internal/worker"
)

type workerFlags struct {
	processFlags
	resources  worker.Resources
	wait       time.Duration
	supervised bool
	inSlurm    bool
}

func workerCommand(program string, parse func(args []string) (flow.Spec, error)) *cobra.Command {
	var w workerFlags
	cmd := &cobra.Command{
		Use:   "worker HOST:PORT [flags]",
		Short: "Run tasks for a job that was started with --listen",
		Long: "Join the job whose coordinator listens at HOST:PORT, and run its tasks until it ends.\n" +
			"The worker must be the same executable, and see the job's input and output at the same paths.\n" +
			"It exits 0 if the job succeeds. On SIGTERM it hands its tasks back.",
		Example: "  " + program + " worker head-node:7070 --token-file job.token --memory 4GiB",
		Args:    NeedArgs("HOST:PORT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := w.run(cmd, args[0], parse)
			if ended := new(worker.EndedError); w.supervised && (errors.As(err, &ended) || errors.Is(err, protocol.ErrRefused) && errors.As(err, new(*worker.UnfitError)) || err != nil && cmd.Context().Err() != nil) {
				return &ExitError{Code: exitFailed} // the coordinator has said why, on the same stderr
			}
			return err
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	w.registerToken(f)
	registerResources(f, &w.resources)
	f.DurationVar(&w.wait, "wait", time.Minute, "wait this long, `D`, for a coordinator that is not up")
	w.registerLogging(f)
	// A worker that the coordinator started does not outlive it: the next coordinator has another port and token.
	f.BoolVar(&w.supervised, "supervised", false, "")
	f.Lookup("supervised").Hidden = true
	return cmd
}

func (w *workerFlags) run(cmd *cobra.Command, addr string, parse func([]string) (flow.Spec, error)) error {
	if err := w.takeSecrets(); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return plan.Usagef("want the coordinator as HOST:PORT: %w", err)
	}
	if w.supervised && !cmd.Flags().Changed("wait") {
		w.wait = 0
	}
	token, given, err := w.token(func(path string) (rpc.Token, error) { return w.awaitToken(cmd.Context(), path) })
	if err != nil {
		return err
	}
	if !given {
		return plan.Usagef("a worker needs the job's secret: give --token-file, or set %s", launch.TokenVariable)
	}
	w.resources.Logger, w.resources.Storage = w.newLogger(cmd.Root().Name(), os.Stderr), Storage
	if addr, err = w.followSlurm(cmd.Context(), addr); err != nil {
		return err
	}

	client := rpc.Dial(addr, token)
	defer client.Close()
	var server *rpc.Server
	defer func() {
		if server != nil {
			w.resources.Logger.Debug(fmt.Sprintf("served %d fetches over %d connections", server.Requests.Load(), server.Connections.Load()))
		}
	}()
	// The server and the fetcher are never closed, since the process exits when the worker is done.
	connect := func(ctx context.Context, serve protocol.Serve, budget memory.Budget, silence time.Duration) (string, protocol.Fetch, error) {
		ip, err := client.LocalIP(ctx)
		if err != nil {
			return "", nil, err
		}
		listener, err := rpc.ListenForFetches(ctx, ip)
		if err != nil {
			return "", nil, err
		}
		server = rpc.ServeOutputs(rpc.Secure(listener, token), serve)
		return listener.Addr().String(), rpc.NewFetcher(token, budget, silence).Fetch, nil
	}
	network := worker.Network{Coordinator: client, Reconnect: client.Close, Patience: w.wait, Transient: w.inSlurm, Connect: connect}
	w.resources.TuneCollector()
	return worker.Serve(cmd.Context(), w.resources, network, parse)
}

// awaitToken reads a token file, which a coordinator that is not up yet has still to make.
func (w *workerFlags) awaitToken(ctx context.Context, path string) (rpc.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, w.wait)
	defer cancel()
	for {
		token, err := rpc.ReadToken(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return token, err
		}
		select {
		case <-ctx.Done():
			return token, err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
