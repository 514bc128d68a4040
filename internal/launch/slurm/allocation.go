package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Resources are CPUs and bytes of memory. Zero means not stated.
type Resources struct {
	CPUs   int
	Memory int64
}

// allocation is the Slurm job that this process runs in.
type allocation struct {
	cpus    []int   // on each node
	threads int     // the CPUs of one core, which two steps cannot share
	grants  []grant // what it has of a node, for each kind of node
}

type grant struct {
	Resources                // the memory is 0 if Slurm keeps no count
	generic   map[string]int // such as GPUs, by name
}

// currentAllocation returns nil outside an allocation.
func currentAllocation(ctx context.Context) (*allocation, error) {
	job := os.Getenv("SLURM_JOB_ID")
	if job == "" {
		return nil, nil
	}
	cpus, err := parseCPUsPerNode(os.Getenv("SLURM_JOB_CPUS_PER_NODE"))
	if err != nil {
		return nil, err
	}
	// The environment mentions memory and the rest only if the user did.
	details, err := ask(ctx, "scontrol", "--details", "show", "job", job)
	if err != nil {
		return nil, err
	}
	a := &allocation{cpus: cpus, threads: 1, grants: parseGrants(details)}
	threads := os.Getenv("SLURM_THREADS_PER_CORE")
	if threads == "" { // a cluster may hide its nodes from users, and a core then counts as one CPU
		threads, _ = ask(ctx, "sinfo", "--noheader", "--exact", "--format=%Z", "--nodes="+os.Getenv("SLURM_JOB_NODELIST"))
	}
	for count := range strings.FieldsSeq(threads) {
		a.threads = max(a.threads, number(count))
	}
	return a, nil
}

// room is how many workers fit, at so many CPUs each.
func (a *allocation) room(cpusEach int) (workers int) {
	for _, cpus := range a.cpus {
		workers += cpus / cpusEach
	}
	return workers
}

// share is a worker's part of an allocation.
type share struct {
	Resources
	workers int      // that can run at once, which is fewer than were wanted if they would have to share cores
	generic []string // as NAME:COUNT
	tooFew  []string // generic resources of which not every worker could have one
}

// share fills in what want leaves open with the most that each of the workers can have at once.
func (a *allocation) share(workers int, want Resources) (share, error) {
	if least := max(want.CPUs, 1); a.room(least) < workers {
		return share{}, fmt.Errorf("the Slurm allocation has CPUs for only %d of the %d workers, at %d each", a.room(least), workers, least)
	}
	core := min(a.threads, slices.Max(a.cpus))
	taken := min((want.CPUs+core-1)/core*core, slices.Max(a.cpus))
	if want.CPUs == 0 {
		for taken = slices.Max(a.cpus) / core * core; taken > core && a.room(taken) < workers; {
			taken -= core
		}
	}
	s := share{Resources: Resources{CPUs: cmp.Or(want.CPUs, taken)}, workers: min(workers, a.room(taken))}

	// Each part must fit on every node that has the CPUs for a worker.
	usable := slices.DeleteFunc(slices.Clone(a.grants), func(g grant) bool { return g.CPUs < taken })
	generic := map[string]int{}
	for i, g := range usable {
		if memory := g.Memory * int64(taken) / int64(g.CPUs); i == 0 || memory < s.Memory {
			s.Memory = memory
		}
		maps.Copy(generic, g.generic)
	}
	s.Memory = cmp.Or(want.Memory, s.Memory)
	for _, name := range slices.Sorted(maps.Keys(generic)) {
		each := generic[name]
		for _, g := range usable {
			each = min(each, g.generic[name]/min(g.CPUs/taken, workers))
		}
		if each > 0 {
			s.generic = append(s.generic, fmt.Sprintf("%s:%d", name, each))
		} else {
			s.tooFew = append(s.tooFew, name)
		}
	}
	return s, nil
}

var (
	grantLine = regexp.MustCompile(`(?m)^\s*Nodes=\S+ CPU_IDs=([\d,-]+) Mem=(\d+)(?: GRES=(\S*))?`)
	// genericCount matches both "gpu:a100:2(IDX:0-1)" and "licence(CNT:2)".
	genericCount = regexp.MustCompile(`(?:^|,)(\w+)[^(,]*?(?::(\d+)\(IDX|\(CNT:(\d+)\))`)
)

// parseGrants reads lines such as "Nodes=n[1-2] CPU_IDs=0-3,8 Mem=2000 GRES=gpu:2(IDX:0-1)".
func parseGrants(details string) (grants []grant) {
	for _, line := range grantLine.FindAllStringSubmatch(details, -1) {
		g := grant{Resources{Memory: int64(number(line[2])) << 20}, map[string]int{}}
		for span := range strings.SplitSeq(line[1], ",") {
			first, last, _ := strings.Cut(span, "-")
			g.CPUs += number(cmp.Or(last, first)) - number(first) + 1
		}
		for _, count := range genericCount.FindAllStringSubmatch(line[3], -1) {
			g.generic[count[1]] += number(count[2] + count[3])
		}
		grants = append(grants, g)
	}
	return grants
}

// number is zero for what is not one.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

var nodeGroup = regexp.MustCompile(`^([1-9]\d{0,5})(?:\(x([1-9]\d{0,5})\))?$`)

// parseCPUsPerNode reads a list such as "72(x2),36".
func parseCPUsPerNode(list string) ([]int, error) {
	var nodes []int
	for group := range strings.SplitSeq(list, ",") {
		match := nodeGroup.FindStringSubmatch(group)
		if match == nil {
			return nil, fmt.Errorf("SLURM_JOB_ID is set, but SLURM_JOB_CPUS_PER_NODE is %q; to have each worker queued as a job, unset SLURM_JOB_ID", list)
		}
		nodes = append(nodes, slices.Repeat([]int{number(match[1])}, max(number(match[2]), 1))...)
	}
	return nodes, nil
}

// ask runs a Slurm command, and returns what it prints.
func ask(ctx context.Context, name string, args ...string) (string, error) {
	return outputOf(exec.CommandContext(ctx, name, args...))
}

func outputOf(cmd *exec.Cmd) (string, error) {
	answer, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", cmd.Args[0], err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(answer), err
}

var resourceList = regexp.MustCompile(`\bcpu=(\d+)(?:,mem=([\d.]+)([MGTP]))?`)

// parseResources finds a list such as "cpu=2,mem=1.50G,node=1".
func parseResources(text string) Resources {
	match := resourceList.FindStringSubmatch(text)
	if match == nil {
		return Resources{}
	}
	amount, _ := strconv.ParseFloat(match[2], 64)
	unit := int64(1) << (20 + 10*strings.Index("MGTP", match[3]))
	return Resources{CPUs: number(match[1]), Memory: int64(amount * float64(unit))}
}
