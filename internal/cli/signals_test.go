package cli

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// The child is a job that was told to stop, and is stuck in doing so.
func TestCtrlCEndsAJobThatIsStuckAfterSIGTERM(t *testing.T) {
	if os.Getenv("STUCK_CHILD") != "" {
		ctx, stop := withSignals()
		defer stop()
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		<-ctx.Done()
		for range 1000 { // two signals that come close together may arrive as one
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
			time.Sleep(10 * time.Millisecond)
		}
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "STUCK_CHILD=1")
	if output, err := child.CombinedOutput(); child.ProcessState.ExitCode() != exitInterrupted {
		t.Fatalf("ended with %v, want exit code %d\n%s", err, exitInterrupted, output)
	}
}
