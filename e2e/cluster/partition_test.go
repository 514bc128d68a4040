//go:build services && linux

package cluster

import (
	"os"
	"slices"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/netns"
)

// site is a coordinator's host and three workers' hosts. Each has its scratch data on a disk of its own.
type site struct {
	*harness.Controller
	network *netns.Network
	head    *netns.Host
	hosts   []*netns.Host
	workers []*harness.Process
}

func newSite(t *testing.T) *site {
	s := &site{Controller: harness.NewController(t), network: netns.New(t)}
	s.head = s.network.AddHost("head")
	for _, name := range []string{"one", "two", "three"} {
		s.hosts = append(s.hosts, s.network.AddHost(name))
	}
	return s
}

func (s *site) startCoordinator(args ...string) *harness.Process {
	return s.StartWith(s.head.Start, s.JobCommand(append(args, "-o", "out", "--listen", s.head.IP+":7070", "--token-file=token",
		"--workdir", s.head.Disk, "--worker-timeout=1s", "--no-backups")...))
}

func (s *site) startWorker(host *netns.Host) *harness.Process {
	return s.StartWith(host.Start, s.WorkerCommand(s.head.IP+":7070", "--token-file=token", "--slots=1", "--workdir", host.Disk))
}

// runToLastMap starts the job, and returns when every host has map output and one map is left.
func (s *site) runToLastMap() (coordinator *harness.Process) {
	s.HoldFrom("map", 1)
	coordinator = s.startCoordinator()
	for _, host := range s.hosts {
		s.workers = append(s.workers, s.startWorker(host))
	}
	s.AwaitHeld("map", len(s.hosts))
	s.HoldFrom("poison", 1)
	s.AwaitJournal(".out.thresh", harness.JobMaps-1)
	return coordinator
}

func (s *site) expectAllToSucceed(coordinator *harness.Process) {
	s.T.Helper()
	coordinator.Wait().OK()
	s.ExpectCorrectOutput()
	for i, worker := range s.workers {
		worker.Wait().OK()
		if left := harness.ListDir(s.T, s.hosts[i].Path(s.hosts[i].Disk)); len(left) > 0 {
			s.T.Errorf("%s left %q", s.hosts[i].Name, left)
		}
	}
}

func TestJobGoesOnThroughAPartitionAndItsHealing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	coordinator := s.runToLastMap()
	s.network.Partition(s.hosts[2], s.head, s.hosts[0], s.hosts[1])
	s.HoldFrom("reduce", 1)
	coordinator.AwaitStderr("lost worker three/.*silent")
	s.AwaitHeld("reduce", 2)
	if len(s.Calls("map")) <= harness.JobMaps {
		t.Fatal("reduces have their input, though no map of the lost host ran again")
	}

	s.network.Heal()
	s.Await("the lost host to run a reduce", func() bool {
		return slices.ContainsFunc(s.OpenCalls("reduce"), func(c *harness.Call) bool { return c.Host == "three" })
	})

	// The workers find a new coordinator at the same address, too.
	coordinator.Signal(os.Kill).Wait()
	s.Release()
	s.expectAllToSucceed(s.startCoordinator("--resume"))
}

// The coordinator hears from all three, so only the failed fetches tell it that something is wrong.
func TestJobFinishesThoughAWorkerCannotReachItsPeers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	coordinator := s.runToLastMap()
	s.network.Partition(s.hosts[2], s.hosts[0], s.hosts[1])
	s.Release()
	s.expectAllToSucceed(coordinator)
	if s.CountAttempts("fetch failed") == 0 {
		t.Error("no fetch failed")
	}
}

func TestWorkerIsRefusedIfInputLiesOnAPrivateDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.head.Shell(`echo private >"$1/private.txt"`, s.head.Disk)
	for input, reason := range map[string]string{s.head.Disk + "/private.txt": "cannot see the job's storage", "-": "needs a --workdir that all workers share"} {
		coordinator := s.startCoordinator(input)
		s.startWorker(s.hosts[0]).Wait().Exits(1, "refused", reason)
		coordinator.AwaitStderr("worker one/.* was refused: .*" + reason)
		coordinator.Signal(os.Interrupt).Wait().Exits(130)
	}
}
