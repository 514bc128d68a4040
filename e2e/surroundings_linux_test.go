package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
)

// under has another program start cmd.
func under(cmd *exec.Cmd, wrapper ...string) *exec.Cmd {
	cmd.Path, cmd.Args = wrapper[0], append(wrapper, cmd.Args...)
	return cmd
}

func withLimit(cmd *exec.Cmd, limit string) *exec.Cmd {
	return under(cmd, "/bin/sh", "-c", "ulimit "+limit+`; exec "$@"`, "sh")
}

func TestWorkerIsReplacedAfterTheExecutableWasRebuilt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.holdFrom("reduce", 1)
	cmd := r.job("-o", "out", "--workers=1")
	cmd.Path = r.otherExecutable()
	job := r.start(cmd)
	worker := r.processOf(r.awaitHeld("reduce", 1)[0])
	r.bash("cp " + program(t, subjectPackage) + " new; mv new other").ok()
	if err := worker.Kill(); err != nil {
		t.Fatal(err)
	}
	r.release()
	job.wait().ok()
	r.wantRight()
}

func TestIdleConnectionsDoNotHarmAJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.start(withLimit(r.job("-o", "out", "--listen=127.0.0.1:0", "--token-file=token", "--ui=127.0.0.1:0"), "-n 256"))
	job.awaitSaying(`waiting for workers at \S+\n`)
	addresses := loopbackAddress.FindAllString(job.stderr.String(), -1)
	page, coordinator := addresses[0], addresses[1]
	for _, visit := range []struct{ address, request string }{
		{coordinator, ""}, {page, ""}, {page, "GET /updates HTTP/1.1\r\nHost: localhost\r\n\r\n"},
	} {
		for range 300 {
			conn, err := net.Dial("tcp", visit.address)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			fmt.Fprint(conn, visit.request)
		}
	}
	worker := r.start(r.subject("worker", coordinator, "--token-file=token"))
	job.wait().ok()
	worker.wait().ok()
	r.wantRight()
}

func TestResumeAfterNoRoomForTheJournal(t *testing.T) {
	t.Parallel()
	p, text := newPlace(t), prose(1, 2000)
	p.write("in", text)
	for blocks, cause := range map[string]string{"0": "journal.db: file too large", "1": "file too large", "8": "file too large"} {
		job := []string{"sort", "in", "-o", "out" + blocks, "--resume"}
		p.run(withLimit(p.command(program(t, "cmd/thresh"), job...), "-f "+blocks)).fails(1, cause)
		p.thresh(job...).ok()
		p.expectSorted("out"+blocks, text)
	}
}

func TestReportThatCannotBeWrittenDoesNotFailAFinishedJob(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "b\na\n")
	p.thresh("sort", "in", "-o", "out", "--report", "/dev/full").fails(0, "warning: no report was written", "no space left")
	p.expectSorted("out", "b\na\n")
}

func TestMemoryThatCannotBeReservedNamesTheFlag(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\n")
	p.run(withLimit(p.command(program(t, "cmd/thresh"), "sort", "in", "--memory=16GiB", "--slots=2"), "-v 4000000")).fails(1, "lower --memory")
}

func TestJobRunsAndResumesWithoutFlock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		errno       syscall.Errno
		flag, state string
	}{
		{524, "--slots=1", ".out.thresh"},
		{syscall.ENOSYS, "--workers=1", ".out.thresh"},
		{syscall.ENOLCK, "--state=state", "state"},
	} {
		r := newRig(t)
		job := func(args ...string) *exec.Cmd {
			return under(r.job(append(args, "-o", "out", c.flag)...), program(t, "e2e/testdata/noflock"), fmt.Sprint(int(c.errno)))
		}
		r.holdFrom("reduce", 3)
		first := r.start(job())
		r.await("a reduce to be held", func() bool { return first.hasExited() || len(r.waiting("reduce")) > 0 })
		if first.hasExited() {
			first.wait().ok()
		}
		r.awaitJournal(c.state, subjectMaps+2)
		r.run(job()).fails(1, "in use by another job")
		r.run(r.job("-o", "out")).fails(1, "in use by another job") // from a host that has flock
		r.thresh("sort", "in.txt").ok()                             // which sweeps the scratch folders
		first.signal(os.Kill).wait()
		r.awaitNoProcesses()
		r.release()

		r.run(job("--resume")).ok()
		r.wantRuns("map", subjectMaps)
		r.wantRight()
		r.wantNoLeftovers()
	}
}

func TestWithoutFlockAnotherHostsStateIsLeftAlone(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const holder = `thresh-lock 1 held 17 "elsewhere" "another boot" "1"` + "\n"
	for _, name := range []string{".out.thresh/lock", "work/_thresh-scratch-1/owner"} {
		p.write(name, holder)
	}
	p.write(".out.thresh/staging-job/probe", "")
	p.write("in", "a\n")
	sort := func() outcome {
		cmd := p.command(program(t, "cmd/thresh"), "sort", "in", "-o", "out", "--workdir=work")
		return p.run(under(cmd, program(t, "e2e/testdata/noflock"), "524"))
	}
	refused := sort()
	refused.fails(1, "process 17 on elsewhere")
	p.expectNames(".out.thresh", "lock", "staging-job")

	if err := os.Remove(regexp.MustCompile(`remove the one file (\S+)`).FindStringSubmatch(refused.stderr)[1]); err != nil {
		t.Fatal(err)
	}
	sort().ok()
	p.expectNames("work", "_thresh-scratch-1")
}
