package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thresh/thresh/internal/launch"
)

func TestShareIsTheLargestThatLetsAllWorkersRunAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := allocation{threads: rapid.IntRange(1, 2).Draw(t, "threads")}
		for _, cores := range rapid.SliceOfN(rapid.IntRange(1, 8), 1, 5).Draw(t, "nodes") {
			a.cpus = append(a.cpus, cores*a.threads)
			a.grants = append(a.grants, grant{
				Resources{cores * a.threads, rapid.Int64Range(1, 64).Draw(t, "memory") << 30}, map[string]int{"gpu": rapid.IntRange(0, 8).Draw(t, "gpus")},
			})
		}
		workers := rapid.IntRange(1, 40).Draw(t, "workers")
		room := func(each Resources, gpus int) (placed int) {
			for _, g := range a.grants {
				cpus := (each.CPUs + a.threads - 1) / a.threads * a.threads
				for left := g.generic["gpu"]; g.CPUs >= cpus && g.Memory >= each.Memory && left >= gpus; placed++ {
					g.CPUs, g.Memory, left = g.CPUs-cpus, g.Memory-each.Memory, left-gpus
				}
			}
			return placed
		}
		each, err := a.share(workers, Resources{})
		if (err == nil) != (a.room(1) >= workers) {
			t.Fatalf("error %v", err)
		} else if err != nil {
			return
		}
		gpus := number(strings.TrimPrefix(strings.Join(each.generic, ""), "gpu:"))
		if each.Memory == 0 || each.workers != min(workers, room(Resources{CPUs: 1}, 0)) || room(each.Resources, gpus) < each.workers ||
			room(Resources{CPUs: each.CPUs + 1}, 0) >= workers || (gpus == 0) != (each.tooFew != nil) {
			t.Fatalf("share %+v", each)
		}
	})
}

func TestShareKeepsWhatTheUserAskedFor(t *testing.T) {
	a := allocation{cpus: []int{8, 8}, threads: 2, grants: []grant{{Resources: Resources{8, 32 << 30}}}}
	want := Resources{CPUs: 3, Memory: 1 << 30}
	if got, err := a.share(4, want); got.Resources != want || got.workers != 4 || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := a.share(5, want); err == nil || !strings.Contains(err.Error(), "only 4 of the 5 workers") {
		t.Errorf("five workers: %v", err)
	}
}

func TestParseGrants(t *testing.T) {
	got := parseGrants(`   JOB_GRES=gpu:4
     Nodes=n[1-2] CPU_IDs=0-3,8 Mem=2000 GRES=gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:1),licence(CNT:5)
     Nodes=n3 CPU_IDs=7 Mem=0 GRES=
   MinCPUsNode=1`)
	want := []grant{{Resources{5, 2000 << 20}, map[string]int{"gpu": 3, "licence": 5}}, {Resources{1, 0}, map[string]int{}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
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

func TestAllocationIsSharedOutThoughNodesAreHidden(t *testing.T) {
	bin := t.TempDir()
	for name, script := range map[string]string{"scontrol": "echo Nodes=n CPU_IDs=0-3 Mem=1000", "sinfo": "echo permission denied >&2; exit 1"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{"PATH": bin, "SLURM_JOB_ID": "1", "SLURM_JOB_CPUS_PER_NODE": "4", "SLURM_THREADS_PER_CORE": ""} {
		t.Setenv(name, value)
	}
	request := Request{Workers: 2}
	if _, err := request.fit(t.Context()); err != nil || request.Each != (Resources{2, 500 << 20}) {
		t.Errorf("got %+v, %v", request.Each, err)
	}
}

// FuzzAnswers gives one text to each parser of what Slurm prints.
func FuzzAnswers(f *testing.F) {
	f.Add("  Nodes=n[1-2] CPU_IDs=0-3,8 Mem=2000 GRES=gpu:a100:2(IDX:0-1),licence(CNT:2)\n TRES=cpu=2,mem=1.50G,node=1")
	f.Add("72(x2),36")
	f.Fuzz(func(t *testing.T, text string) {
		parseResources(text)
		if grants := parseGrants(text); len(grants) > strings.Count(text, "CPU_IDs=") {
			t.Errorf("%q has the grants %v", text, grants)
		}
		if nodes, err := parseCPUsPerNode(text[:min(len(text), 40)]); err == nil && slices.Min(nodes) < 1 {
			t.Errorf("%q has a node without CPUs", text)
		}
	})
}
