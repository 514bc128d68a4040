package builtin_test

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/builtin"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/worker"
)

var (
	seeds      = flag.Uint64("seeds", 30, "random inputs to try each command on")
	corpusSize = flag.Int("documents", 10_000, "in the corpus with planted duplicates")
)

// forSeeds runs test once for each seed, which is the subtest's name.
func forSeeds(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	for seed := range *seeds {
		if testing.Short() && seed >= 5 {
			break
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// skipIfShort is for a test of a large input, which is slow under the race detector and shows it nothing new.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("its input is large")
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomLines is lines of up to maxPieces pieces each.
func randomLines(random *rand.Rand, lines, maxPieces int, pieces []string) string {
	var text strings.Builder
	for range lines {
		for range random.IntN(maxPieces + 1) {
			text.WriteString(pick(random, pieces...))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func linesOf(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// writeInputs returns a file for each text. They are listed against the order of their names.
func writeInputs(t *testing.T, texts ...string) []string {
	t.Helper()
	dir := t.TempDir()
	paths := make([]string, len(texts))
	for i, text := range texts {
		paths[i] = filepath.Join(dir, fmt.Sprint(len(texts)-i, ".txt"))
		if err := os.WriteFile(paths[i], []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

// randomSettings may not change what a command prints.
func randomSettings(random *rand.Rand) driver.Config {
	return driver.Config{
		Resources: worker.Resources{Slots: pick(random, 1, 3), Tight: pick(random, 0, 16<<10)},
		Reducers:  pick(random, 0, 1, 5),
		SplitSize: pick[int64](random, 0, 3000),
	}
}

// runCommand runs a job in this process. The command line has the job's own flags, and config the common ones.
func runCommand(t *testing.T, config driver.Config, args ...string) (stdout, log string, err error) {
	t.Helper()
	jobs := builtin.Program().Jobs
	job := jobs[slices.IndexFunc(jobs, func(j cli.Job) bool { return j.Command.Name() == args[0] })]
	if err := job.Command.ParseFlags(args[1:]); err != nil {
		return "", "", err
	}
	var printed, logged strings.Builder
	config.Stdout, config.Logger = &printed, slog.New(slog.NewTextHandler(&logged, nil))
	config.Workdir, config.Memory, config.MaxAttempts = t.TempDir(), 256<<20, 1
	if err = job.Prepare(job.Command.Flags().Args(), &config); err == nil {
		_, err = driver.Run(t.Context(), config)
	}
	return printed.String(), logged.String(), err
}

// wantOutput runs a job, and compares what it prints.
func wantOutput(t *testing.T, want string, config driver.Config, args ...string) {
	t.Helper()
	got, _, err := runCommand(t, config, args...)
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	if got != want {
		gotLines, wantLines := append(linesOf(got), "(the end)"), append(linesOf(want), "(the end)")
		i := 0
		for i < min(len(gotLines), len(wantLines))-1 && gotLines[i] == wantLines[i] {
			i++
		}
		t.Fatalf("%q: line %d is %+.300q, want %+.300q", args, i+1, gotLines[i], wantLines[i])
	}
}

func needGNU(t testing.TB, tool string) {
	if version, _ := exec.Command(tool, "--version").Output(); !strings.Contains(string(version), "(GNU ") {
		t.Skip("needs GNU " + tool)
	}
}

// runGNU runs one of GNU's tools in a locale.
func runGNU(t *testing.T, locale string, command ...string) (stdout string, exitCode int) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "LC_ALL="+locale)
	printed, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}
