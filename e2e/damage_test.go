package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResumeRewritesAStagedPartThatWasDamaged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.stopHalfWay(os.Kill, ".out.thresh")
	staged, err := filepath.Rel(r.dir, r.matching(".out.thresh/staging-*/1.*")[0])
	if err != nil {
		t.Fatal(err)
	}
	r.write(staged, strings.ToUpper(r.read(staged)))
	r.resume(0, 3)
}

func TestResumeDoesNotCallADamagedOutputFinished(t *testing.T) {
	t.Parallel()
	for damage, fault := range map[string]string{
		"rm out/part-00001": "out/part-00001: missing",
		"tr a-z A-Z <out/part-00001 >upper; mv upper out/part-00001": "out/part-00001: damaged",
	} {
		p, text := newPlace(t), prose(1, 200)
		p.write("in", text)
		job := []string{"sort", "in", "-o", "out", "--reducers=3", "--resume"}
		p.thresh(job...).ok()
		p.bash(damage).ok()
		p.thresh(job...).fails(1, fault, "--overwrite")
		p.thresh(append(job, "--overwrite")...).fails(0, fault, "starts afresh")
		p.expectSorted("out", text)
		p.thresh(job...).fails(0, "had already finished")
	}
}

// replaceInput gives in.txt other contents of the same size and modification time.
func (r *rig) replaceInput() {
	r.t.Helper()
	r.bash("tr a-z A-Z <in.txt >new; touch -r in.txt new; mv new in.txt").ok()
}

func TestInputThatIsReplacedByItsLookalikeIsNoticed(t *testing.T) {
	t.Parallel()
	for _, crew := range []string{"--slots=1", "--workers=1"} {
		r := newRig(t)
		r.holdFrom("map", 3)
		job := r.start(r.job("-o", "out", crew))
		r.awaitHeld("map", 1)
		r.replaceInput()
		r.release()
		job.wait().fails(1, "in.txt", "changed while the job was running")
		r.run(r.job("-o", "out", "--resume")).fails(1, "cannot resume", "the input files have changed")
	}
}

func TestFinishedOutputIsNotThatOfAReplacedInput(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.run(r.job("-o", "out")).ok()
	r.bash("chmod 400 in.txt").ok()
	r.run(r.job("-o", "out", "--resume")).fails(0, "had already finished")
	r.replaceInput()
	r.run(r.job("-o", "out", "--resume")).fails(1, "already exists")
}

func TestJournalOfTheFirstReleaseIsRefusedAndLeftIntact(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	released, err := os.ReadFile("../internal/driver/journal/testdata/v1.db")
	if err != nil {
		t.Fatal(err)
	}
	p.write("in", "a\n")
	p.write("state/journal.db", string(released))
	p.thresh("sort", "in", "-o", "out", "--state=state", "--resume").fails(1, "cannot resume", "the program has changed")
	if p.read("state/journal.db") != string(released) {
		t.Error("the journal was changed")
	}
	p.thresh("sort", "in", "-o", "out", "--state=state").ok()
	p.expectNames("state")
}

func TestOutputThatHasBeenAlteredDrawsAWarningAsInput(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", prose(1, 200))
	p.thresh("sort", "in", "-o", "out", "--reducers=3").ok()
	if quiet := p.thresh("sort", "-q", "out/"); quiet.ok() == "" || quiet.stderr != "" {
		t.Errorf("an intact output draws %q", quiet.stderr)
	}
	p.bash("rm out/part-00000; echo x >>out/part-00001; echo x >out/part-00007").ok()
	p.thresh("sort", "-q", "out/").fails(0, "part-00000 is missing", "part-00001 has ", "part-00007 has been added")
}
