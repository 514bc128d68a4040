package faults

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func fragile(s *harness.Sandbox, args ...string) *exec.Cmd {
	return s.Command(harness.Program(s.T, "e2e/testdata/fragile"), args...)
}

func TestUserErrorNamesTheRecord(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in/a.txt", harness.RandomText(1, 100))
	s.Write("in/b.txt", strings.Repeat("line\r\n", 699)+"fail\nline\n")
	for _, splitSize := range []string{"1MiB", "1000"} {
		result := s.Run(fragile(s, "in", "-o", "out", "--split-size", splitSize, "-q"))
		if result.Exits(1, "fragile: map in/b.txt:700: told to fail"); strings.Contains(result.Stderr, "goroutine") || strings.Count(result.Stderr, "told to") != 1 {
			t.Errorf("want the error once, and no stack:\n%s", result.Stderr)
		}
		if _, err := os.Stat(s.Path("out")); err == nil {
			t.Error("the failed job left an output")
		}
	}
}

func TestUserPanicNamesTheRecordAndTheCode(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("early", "a\nb\npanic\n")
	s.Write("late", "a\npanic later\n")
	s.Run(fragile(s, "early")).Exits(1, "map early:3", "told to panic", "main.obey(", "fragile/main.go:")
	s.Run(fragile(s, "late")).Exits(1, `reduce key "panic later"`, "told to panic", "main.obeyLater(")
	s.ExpectNoScratch()
}

func TestInputThatChangesFailsTheJob(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.txt", "rewrite\n"+harness.RandomText(1, 5000)) // more than is read at once
	s.Run(fragile(s, "in.txt", "-o", "out")).Exits(1, "in.txt", "changed")
	s.ExpectNames(".", "in.txt")
}

// interruptAfter starts a process, and presses Ctrl-C once it has written a line with the given text to the stream.
func interruptAfter(t *testing.T, cmd *exec.Cmd, stream func() (io.ReadCloser, error), text string) {
	t.Helper()
	pipe, err := stream()
	if err == nil {
		err = cmd.Start()
	}
	for lines, line := bufio.NewReader(pipe), ""; err == nil && !strings.Contains(line, text); {
		line, err = lines.ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	expectInterrupted(t, cmd)
}

func expectInterrupted(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Fatalf("ended with %v, want exit code 130", err)
	}
}

func TestCtrlCCleansUp(t *testing.T) {
	inTask := func(order string) func(*harness.Sandbox) {
		return func(s *harness.Sandbox) {
			s.Write("in", harness.RandomText(1, 2000)+order+"\n") // earlier tasks have finished by then
			cmd := fragile(s, "in", "-o", "new/out", "--slots", "1", "--split-size", "16KiB")
			interruptAfter(s.T, cmd, cmd.StderrPipe, "waiting")
		}
	}
	for name, interrupt := range map[string]func(*harness.Sandbox){
		"in a task":                   inTask("wait"),
		"in a task that will not end": inTask("hang"),
		"reading stdin": func(s *harness.Sandbox) {
			s.Write("in", "")
			cmd, _ := s.StartSortOfStdin()
			expectInterrupted(s.T, cmd)
		},
		"writing to a pipe that is not read": func(s *harness.Sandbox) {
			s.Write("in", harness.RandomText(1, 30_000))
			cmd := fragile(s, "in")
			interruptAfter(s.T, cmd, cmd.StdoutPipe, "\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSandbox(t)
			interrupt(s)
			s.ExpectNames(".", "in")
			s.ExpectNoScratch()
		})
	}
}
