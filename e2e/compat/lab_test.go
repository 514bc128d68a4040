package compat

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// labLayout is what sets one year's lab apart, as far as the steps in docs/lab.md are concerned.
type labLayout struct {
	goMod, mrImport string
	makeCoordinator string
	socket          string // what its script waits for, less the user's id; empty if its tests pass their own
}

func labOf(year int) labLayout {
	switch {
	case year == 2020:
		return labLayout{"", "../mr", "MakeMaster", "824-mr-"}
	case year <= 2022:
		return labLayout{"module 6.824\n\ngo 1.15\n", "6.824/mr", "MakeCoordinator", "824-mr-"}
	case year <= 2025:
		return labLayout{"module 6.5840\n\ngo 1.15\n", "6.5840/mr", "MakeCoordinator", "5840-mr-"}
	}
	return labLayout{"module 6.5840\n\ngo 1.22\n", "6.5840/mr", "MakeCoordinator", ""}
}

// standInProgram is the coordinator and the worker in one, since each program and plugin takes a second to link. Like
// the course's crash test, it runs a worker only if the socket in its argument exists.
const standInProgram = `package main

import (
	"%[1]s"
)
import "os"
import "time"

func main() {
	coordinator := mr.%[2]s(%[3]s[]string{"in"}, 1)
	if _, err := os.Stat(os.Args[1]); err != nil {
		panic(err)
	}
	mr.Worker(%[3]sfunc(name, contents string) []mr.KeyValue { return []mr.KeyValue{{name, contents}} },
		func(_ string, values []string) string { return values[0] })
	for !coordinator.Done() {
		time.Sleep(time.Millisecond)
	}
}
`

// standInUtil has, like the course's util.go, a format that go test refuses in a module of Go 1.24 or later.
const standInUtil = `package mr

import ("os/exec"; "testing")

func runJob(t *testing.T, complaint string) {
	cmd := exec.Command("./mrjob", "socket")
	if cmd.Dir = "../main"; cmd.Run() != nil {
		t.Fatalf(complaint)
	}
}
`

// writeLab makes a small lab of this layout, whose tests run one job in the folder main.
func writeLab(s *harness.Sandbox, lab labLayout) {
	const build = "go list -deps ../mrapps/app.go >/dev/null && go build -ldflags=-s mrjob.go"
	if lab.goMod != "" {
		s.Write("go.mod", lab.goMod)
	}
	s.Write("mr/worker.go", "package mr\n\ntype KeyValue struct{ Key, Value string }\n")
	s.Write("mrapps/app.go", fmt.Sprintf("package main\n\nimport %q\n\nvar _ mr.KeyValue\n", lab.mrImport))
	s.Write("main/in", "text")
	socketArgument := ""
	if lab.socket != "" {
		s.Write("main/test-mr.sh", build+` && ./mrjob "$TMPDIR/`+lab.socket+`$(id -u)"`)
	} else {
		socketArgument = "os.Args[1], "
		s.Write("mr/util.go", standInUtil)
		s.Write("mr/mr_test.go", "package mr\n\nimport \"testing\"\n\nfunc TestJob(t *testing.T) { runJob(t, \"failed\") }\n")
		s.Write("Makefile", ".PHONY: mr\nmr:\n\tcd main && "+build+"\n\tcd mr && go test\n")
	}
	s.Write("main/mrjob.go", fmt.Sprintf(standInProgram, lab.mrImport, lab.makeCoordinator, socketArgument))
}

// labSteps is the commands of those sections of docs/lab.md whose heading covers the year.
func labSteps(t *testing.T, year int) string {
	years := regexp.MustCompile(`^(\d{4})(?: to (\d{4}))?:`)
	var steps string
	for section := range strings.SplitSeq(harness.ReadPage(t, "docs/lab.md").Text, "\n### ") {
		section, _, _ = strings.Cut(section, "\n## ")
		if span := years.FindStringSubmatch(section); span != nil && span[1] <= fmt.Sprint(year) && fmt.Sprint(year) <= cmp.Or(span[2], span[1]) {
			steps += strings.Join(harness.Page{Text: section}.Blocks("console"), "")
		}
	}
	return strings.ReplaceAll("\n"+steps, "\n$ ", "\n")
}

func TestLabStepsWorkForEachYear(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, "make")
	clone := harness.RepoPath(".")
	for year := 2020; year <= 2026; year++ {
		lab, steps := labOf(year), labSteps(t, year)
		if year > 2020 && lab == labOf(year-1) && steps == labSteps(t, year-1) {
			continue
		}
		t.Run(fmt.Sprint(year), func(t *testing.T) {
			s := harness.NewSandbox(t)
			s.Tmp = harness.ShortTempDir(t)
			writeLab(s, lab)
			// Sockets stay out of /var/tmp, where a real lab may be running.
			prelude := fmt.Sprintf("export CGO_ENABLED=0 MR_SOCKET=$TMPDIR/other THRESH=%q", clone)
			s.Bash(prelude + strings.ReplaceAll(steps, "/var/tmp", "$TMPDIR")).OK()
			if got := s.Read("main/mr-out-0"); got != "in text\n" {
				t.Errorf("the job wrote %q", got)
			}
			s.Read("_solution/worker.go")
		})
	}
}
