//go:build services && linux

package cluster

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/netns"
	"github.com/thresh/thresh/internal/testenv/slurm"
)

// slurmSandbox is a shared folder on a cluster of the test's own.
type slurmSandbox struct {
	*harness.Sandbox
	cluster *slurm.Cluster
}

func newSlurmSandbox(t *testing.T) slurmSandbox {
	t.Parallel()
	s := slurmSandbox{harness.NewSandbox(t), slurm.Start(t)}
	s.Write("in.txt", gatedInput())
	return s
}

// submit runs gatedcount on the login node, after the words of a wrapper such as salloc. All that the job puts on a
// node goes to that node's own disk.
func (s slurmSandbox) submit(wrapper []string, args ...string) *gatedJob {
	s.T.Helper()
	disk := s.cluster.Login.Disk
	line := slices.Concat(wrapper, []string{harness.Program(s.T, gatedCount), "in.txt", "--cluster", "slurm",
		"--workdir", disk, "--slurm-arg=--bcast=" + disk + "/"}, args)
	cmd := s.Command(line[0], line[1:]...)
	cmd.Env = append(cmd.Env, s.cluster.Env...)
	return startGated(s.Sandbox, s.cluster.Login, cmd)
}

func (s slurmSandbox) cancel(id string) { s.cluster.Login.Run(s.cluster.Command("scancel", id)) }

func (s slurmSandbox) expectNothingLeft() {
	s.T.Helper()
	if jobs := s.cluster.Jobs("--states=PENDING,RUNNING"); len(jobs) > 0 {
		s.T.Errorf("jobs %q are still in the queue", jobs)
	}
	for _, node := range s.cluster.Nodes {
		if left := harness.ListDir(s.T, node.Path(node.Disk)); left != nil {
			s.T.Errorf("%s still has %q", node.Name, left)
		}
	}
}

func expectOnBothNodes(t *testing.T, workers []gatedWorker, nodes []*netns.Host) {
	t.Helper()
	for _, node := range nodes {
		if !slices.ContainsFunc(workers, func(w gatedWorker) bool { return w.host == node.Name }) {
			t.Fatalf("no worker of %q is on %s", workers, node.Name)
		}
	}
}

func TestSlurmFromLoginNode(t *testing.T) {
	s := newSlurmSandbox(t)
	// Two workers fill the cluster, so the third waits in the queue for as long as the job lasts.
	job := s.submit(nil, "--workers", "3", "--slurm-arg=--cpus-per-task=3", "--slurm-arg=--comment="+awkwardText,
		"--note", awkwardBytes, "--verbose")
	workers := job.awaitHeld(2)
	expectOnBothNodes(t, workers, s.cluster.Nodes)
	if workers[0].note != awkwardBytes {
		t.Errorf("the argument arrived as %q", workers[0].note)
	}
	job.await("the third worker's submission", func() bool { return len(s.cluster.Jobs()) == 3 })
	if comments := s.cluster.Login.Run(s.cluster.Command("squeue", "--noheader", "--format=%k")); comments != strings.Repeat(awkwardText+"\n", 3) {
		t.Errorf("--slurm-arg arrived as %q", comments)
	}
	job.lift(http.StatusOK)
	result := job.Wait()
	expectGatedCounts(t, result.OK())
	result.Exits(0, "slots=3 memory=393216000") // half of 3 times 250 MiB
	s.expectNothingLeft()
}

func TestSlurmWorkerCancelled(t *testing.T) {
	for name, wrapper := range map[string][]string{
		"login node": nil,
		"allocation": {"salloc", "--nodes=2", "--ntasks-per-node=3"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlurmSandbox(t)
			args := []string{"--workers", "2", "-o", "out", "--verbose"}
			if wrapper == nil {
				args = append(args, "--slurm-arg=--cpus-per-task=3")
			}
			job := s.submit(wrapper, args...)
			workers := job.awaitHeld(2)
			expectOnBothNodes(t, workers, s.cluster.Nodes)
			victim := workers[0].step
			if wrapper == nil {
				victim, _, _ = strings.Cut(victim, ".")
			}
			s.cancel(victim)
			job.awaitHeld(3)
			job.lift(http.StatusOK)
			job.Wait().Exits(0, "slots=3 memory=393216000")
			expectGatedCounts(t, strings.Join(s.Parts("out"), ""))
			s.expectNothingLeft()
		})
	}
}

func TestSlurmJobThatEndsEarly(t *testing.T) {
	s := newSlurmSandbox(t)
	args := []string{"--workers", "3", "--slurm-arg=--cpus-per-task=3", "--slots", "1", "-o", "out"}

	interrupted := s.submit(nil, args...)
	interrupted.awaitHeld(2)
	if err := interrupted.Cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	interrupted.Wait().Exits(130, "interrupted")
	s.expectNothingLeft()
	s.ExpectNames(".", "in.txt")

	failing := s.submit(nil, args...)
	failing.awaitHeld(2)
	failing.lift(http.StatusTeapot)
	failing.Wait().Exits(1, "the gate says 418")
	s.expectNothingLeft()

	// This one is over while most of its workers are still starting.
	brief := s.submit(nil, "--workers", "6")
	brief.lift(http.StatusOK)
	expectGatedCounts(t, brief.Wait().OK())
	s.expectNothingLeft()
}

func TestSlurmRefusal(t *testing.T) {
	s := newSlurmSandbox(t)
	s.submit(nil, "--workers", "2", "--slurm-arg=--partition=absent").Wait().Exits(1, "cannot submit", "invalid partition")
	s.submit(nil, "--workers", "2", "--slurm-arg=--no-such-option").Wait().Exits(1, "cannot submit", "no-such-option")
	s.submit(nil, "--workers", "2", "--memory", "1TiB").Wait().Exits(1, "cannot submit", "not available")
	allocation := []string{"salloc", "--ntasks=2"}
	s.submit(allocation, "--workers", "3").Wait().Exits(1, "only 2 of the 3 workers")
	s.submit(allocation, "--workers", "2", "--memory", "1TiB").Wait().Exits(1, "without joining", "Memory")
	s.expectNothingLeft()
}
