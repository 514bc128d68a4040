package cli

import (
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestWrongUsageExitsWith2(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	for commandLine, want := range map[string]string{
		"":                                "Commands:",
		"wordcont in":                     "Did you mean this?\n\twordcount",
		"completion":                      "zsh",
		"completion csh":                  `unknown command "csh"`,
		"help nope":                       `unknown command "nope"`,
		"sort in --compress deflate -o d": `unknown compression "deflate"`,
		"sort in --report ./in":           "would overwrite the input in",
		"verify":                          "DIR is missing",
		"verify a b":                      `nothing may follow DIR, but "b" does`,
		"worker":                          "HOST:PORT is missing",
		"wordcount":                       "no input",
		"wordcount in --top 0":            "--top",
		"grep":                            "PATTERN is missing",
		"grep a":                          "INPUT is missing",
		"grep -e a":                       "INPUT is missing",
		"grep -e a -e ( in":               "missing closing )",
		"grep -f - -":                     "both the patterns and the input",
		"grep -f in x --report in":        "would overwrite the input in",
		"grep ( in":                       "missing closing )",
		"sort in -k 0":                    `-k "0"`,
		"sort in -k 1.0":                  `-k "1.0"`,
		"sort in -n -h":                   "both -h and -n",
		"sort in -k 2g,2n":                "both -g and -n",
		"sort in -t ab":                   `-t "ab"`,
		"sort in --field-separator=":      "-t must not be empty",
		"sort in --bogus":                 "--bogus",
		"sort in -o":                      "needs an argument",
		"sort in -o -":                    "-o needs a folder",
		"sort in --output=":               "-o needs a folder",
		"sort in --memory 31MiB":          "at least 32MiB",
		"sort in --memory lots":           "such as 4KiB",
		"sort in --split-size 0":          "--split-size",
		"sort in --split-size 1,5M":       "--split-size",
		"sort in --reducers 0":            "--reducers",
		"sort in --reducers 100001":       "from 1 to 100000",
		"sort in --slots -1":              "--slots",
		"sort in --task-timeout -1s":      "negative",
		"sort in --skip-bad-records -1":   "negative",
		"sort in --encoding klingon":      `unknown encoding "klingon"`,
		`sort in --record-separator \q`:   "unknown escape",
		"sort in --record-separator=":     "must not be empty",
		"sort in --compress gzip":         "--compress needs -o",
		"sort in --compress xz -o result": `unknown compression "xz"`,
	} {
		t.Log("thresh", commandLine)
		result := s.Thresh(strings.Fields(commandLine)...)
		if result.Exits(2, want); result.Stdout != "" {
			t.Errorf("stdout has %q", result.Stdout)
		}
	}
	s.ExpectNames(".", "in")
	s.ExpectNoScratch()
}

func TestVersion(t *testing.T) {
	t.Parallel()
	got := harness.NewSandbox(t).Thresh("--version").OK()
	if !regexp.MustCompile(`^thresh version \S+ ` + regexp.QuoteMeta(runtime.Version()) + "\n$").MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for typed, want := range map[string]string{"wordc": "wordcount\t", "sort --mem": "--memory\t", "sort --compress z": "zstd\n"} {
		if got := s.Thresh(append([]string{"__complete"}, strings.Fields(typed)...)...).OK(); !strings.Contains(got, want) {
			t.Errorf("%q is completed with %q", typed, got)
		}
	}
	s.Bash(`eval "$(thresh completion bash)"; complete -p thresh`).OK()
}

func TestFlagsMayStandAnywhere(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\nb\n")
	s.Write("-r", "c\n")
	for _, commandLine := range []string{"sort -rsq in -- -r", "sort in -r ./-r --quiet", "-q --memory 64M sort -r in ./-r"} {
		result := s.Thresh(strings.Fields(commandLine)...)
		if result.Prints("c\nb\na\n"); result.Stderr != "" {
			t.Errorf("%s: stderr has %q", commandLine, result.Stderr)
		}
	}
}

func TestSizes(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", strings.Repeat("x", 3000))
	for size, bytes := range map[string]string{"7": "7", "2K": "2048", "2k": "2048", "2KiB": "2048", "2KB": "2000", "1.5KiB": "1536"} {
		s.Thresh("sort", "in", "--max-record", size).Exits(1, "("+bytes+" bytes)")
	}
}

func TestStdinAndPipes(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	text := harness.RandomText(1, 20_000) // more than a pipe holds
	s.Write("in", text)
	for _, script := range []string{
		"thresh sort - <in",
		"cat in | thresh sort - --split-size 64KiB",
		"cat in | thresh sort /dev/stdin",
		"thresh sort <(head -n 5 in) - <(tail -n +6 in) </dev/null",
		"mkfifo fifo; cat in >fifo & thresh sort fifo",
	} {
		t.Log(script)
		s.Bash(script).Prints(harness.SortLines(text))
	}
	s.Bash("echo a | thresh grep -H a -").Prints("-:a\n")
	s.ExpectNoScratch()
}

func TestHeadEndsAJobQuietly(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "!\n"+harness.RandomText(1, 30_000))
	for _, command := range []string{"sort in", "grep '' in --split-size 64KiB", "sort in --workers 2"} {
		result := s.Bash("thresh " + command + " | head -n 1")
		if result.Prints("!\n"); result.Stderr != "" {
			t.Errorf("%s: stderr has %q", command, result.Stderr)
		}
		s.ExpectNoScratch()
	}
}

func TestFullStdoutIsAFailure(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	t.Parallel()
	harness.NewSandbox(t).Bash("echo a | thresh sort - >/dev/full").Exits(1, "no space left on device")
}
