package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestResumeRewritesAStagedPartThatWasDamaged(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	stopHalfWay(ctl, os.Kill, ".out.thresh")
	staged, err := filepath.Rel(ctl.Dir, ctl.Glob(".out.thresh/staging-*/1.*")[0])
	if err != nil {
		t.Fatal(err)
	}
	ctl.Write(staged, strings.ToUpper(ctl.Read(staged)))
	resume(ctl, 0, 3)
}

func TestResumeDoesNotCallADamagedOutputFinished(t *testing.T) {
	t.Parallel()
	for damage, fault := range map[string]string{
		"rm out/part-00001": "out/part-00001: missing",
		"tr a-z A-Z <out/part-00001 >upper; mv upper out/part-00001": "out/part-00001: damaged",
	} {
		s, text := harness.NewSandbox(t), harness.RandomText(1, 200)
		s.Write("in", text)
		job := []string{"sort", "in", "-o", "out", "--reducers=3", "--resume"}
		s.Thresh(job...).OK()
		s.Bash(damage).OK()
		s.Thresh(job...).Exits(1, fault, "--overwrite")
		s.Thresh(append(job, "--overwrite")...).Exits(0, fault, "starts afresh")
		s.ExpectSorted("out", text)
		s.Thresh(job...).Exits(0, "had already finished")
	}
}

// replaceInput gives in.txt other contents of the same size and modification time.
func replaceInput(ctl *harness.Controller) {
	ctl.T.Helper()
	ctl.Bash("tr a-z A-Z <in.txt >new; touch -r in.txt new; mv new in.txt").OK()
}

func TestReplacedInputWithTheSameSizeAndTimeIsNoticed(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"--slots=1", "--workers=1"} {
		ctl := harness.NewController(t)
		ctl.HoldFrom("map", 3)
		job := ctl.Start(ctl.JobCommand("-o", "out", mode))
		ctl.AwaitHeld("map", 1)
		replaceInput(ctl)
		ctl.Release()
		job.Wait().Exits(1, "in.txt", "changed while the job was running")
		ctl.Run(ctl.JobCommand("-o", "out", "--resume")).Exits(1, "cannot resume", "the input files have changed")
	}
}

func TestFinishedOutputIsNotThatOfAReplacedInput(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	ctl.Run(ctl.JobCommand("-o", "out")).OK()
	ctl.Bash("chmod 400 in.txt").OK()
	ctl.Run(ctl.JobCommand("-o", "out", "--resume")).Exits(0, "had already finished")
	replaceInput(ctl)
	ctl.Run(ctl.JobCommand("-o", "out", "--resume")).Exits(1, "already exists")
}

func TestAlteredOutputGivesAWarningAsInput(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", harness.RandomText(1, 200))
	s.Thresh("sort", "in", "-o", "out", "--reducers=3").OK()
	if quiet := s.Thresh("sort", "-q", "out/"); quiet.OK() == "" || quiet.Stderr != "" {
		t.Errorf("an intact output draws %q", quiet.Stderr)
	}
	s.Bash("rm out/part-00000; echo x >>out/part-00001; echo x >out/part-00007").OK()
	s.Thresh("sort", "-q", "out/").Exits(0, "part-00000 is missing", "part-00001 has ", "part-00007 has been added")
}
