package slurm

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thresh/thresh/internal/launch"
)

func TestShareIsTheLargestThatLetsAllWorkersRunAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOfN(rapid.IntRange(1, 16), 1, 5).Draw(t, "nodes")
		workers := rapid.IntRange(1, 40).Draw(t, "workers")
		byNode := rapid.Bool().Draw(t, "memory granted by the node")
		memoryOf := func(cpus int) int64 {
			if byNode {
				return 1 << 34
			}
			return int64(cpus) << 30
		}
		a := allocation{cpus: nodes}
		for _, cpus := range nodes {
			a.memory += memoryOf(cpus)
		}
		fits := func(each Resources) bool {
			placed := 0
			for _, cpus := range nodes {
				for memory := memoryOf(cpus); cpus >= each.CPUs && memory >= each.Memory; placed++ {
					cpus, memory = cpus-each.CPUs, memory-each.Memory
				}
			}
			return placed >= workers
		}
		each, err := a.share(workers, Resources{})
		if (err == nil) != fits(Resources{CPUs: 1}) {
			t.Fatalf("error %v", err)
		}
		if err == nil && (each.Memory == 0 || !fits(each) || fits(Resources{CPUs: each.CPUs + 1})) {
			t.Fatalf("share %+v", each)
		}
	})
}

func TestShareKeepsWhatTheUserAskedFor(t *testing.T) {
	a := allocation{cpus: []int{8, 8}, memory: 64 << 30}
	want := Resources{CPUs: 3, Memory: 1 << 30}
	if got, err := a.share(4, want); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := a.share(5, want); err == nil || !strings.Contains(err.Error(), "only 4 of the 5 workers") {
		t.Errorf("five workers: %v", err)
	}
}

func TestParseCPUsPerNode(t *testing.T) {
	for list, want := range map[string][]int{"4": {4}, "72(x2),36": {72, 72, 36}, "": nil, "0": nil, "4(x": nil} {
		if got, err := parseCPUsPerNode(list); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: got %v, %v", list, got, err)
		}
	}
}

func TestParseResources(t *testing.T) {
	for text, want := range map[string]Resources{
		"cpu=2,mem=500M,node=1,billing=2":                      {2, 500 << 20},
		"CPUs=8 Tasks=1\n   TRES=cpu=8,mem=1.50G,node=1 Dist=": {8, 3 << 29},
		"TRES=cpu=64,mem=2T,node=1":                            {64, 2 << 40},
		"TRES=cpu=4,mem=0,node=1":                              {4, 0},
		"TRES=cpu=4,node=1":                                    {4, 0},
		"TRES=(null)":                                          {},
	} {
		if got := parseResources(text); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestCoordinatorIsWhereSrunIsUnlessAHostIsNamed(t *testing.T) {
	t.Setenv("SLURM_LAUNCH_NODE_IPADDR", "192.0.2.1")
	for address, want := range map[string]string{
		":70": "192.0.2.1:70", "[::]:70": "192.0.2.1:70", "0.0.0.0:70": "192.0.2.1:70", "login:70": "login:70", "192.0.2.9:70": "192.0.2.9:70",
	} {
		if got := (Step{}).Coordinator(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestDryRunSurvivesAShellAndHidesTheToken(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "")
	const odd = "--comment=it's $(exit) `exit` \"*\" \\ \xff"
	var script strings.Builder
	err := DryRun(t.Context(), &script,
		Request{Workers: 2, Each: Resources{CPUs: 3, Memory: 1 << 30}, Args: []string{odd}},
		launch.Worker{Executable: func() string { return "/my jobs/count" }, Args: []string{"worker", ":70"}, Token: "hush"})
	if err != nil || strings.Contains(script.String(), "hush") {
		t.Fatalf("%v\n%s", err, &script)
	}
	words, err := exec.Command("sh", "-c", `srun() { printf '%s\n' "$@"; }; `+script.String()).Output()
	want := "--bcast=/tmp/\n--cpus-per-task=3\n--mem=1024M\n" + odd + "\n/my jobs/count\nworker\n:70\n"
	if err != nil || strings.Count(string(words), want) != 2 {
		t.Errorf("%v: the shell read\n%s", err, words)
	}
}
