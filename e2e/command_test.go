package e2e

import (
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestWrongUsageExitsWith2(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\n")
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
		o := p.thresh(strings.Fields(commandLine)...)
		if o.fails(2, want); o.stdout != "" {
			t.Errorf("stdout has %q", o.stdout)
		}
	}
	p.expectNames(".", "in")
	p.expectNoScratch()
}

// threshCommands is those that the help lists.
func (p *place) threshCommands() []string {
	_, list, _ := strings.Cut(p.thresh("--help").ok(), "\nCommands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	var commands []string
	for line := range strings.Lines(list) {
		commands = append(commands, strings.Fields(line)[0])
	}
	if len(commands) == 0 {
		p.t.Fatal("the help lists no command")
	}
	return commands
}

func TestHelpHasExamplesWithRealFlags(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for _, command := range p.threshCommands() {
		if command == "completion" { // cobra's own
			continue
		}
		help := p.thresh(command, "--help").ok()
		_, examples, _ := strings.Cut(help, "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		if !strings.Contains(examples, "thresh "+command) {
			t.Errorf("%s has no example:\n%s", command, help)
		}
		p.checkFlagsExist(examples)
		p.thresh("help", command).prints(help)
	}
}

func TestVersion(t *testing.T) {
	t.Parallel()
	got := newPlace(t).thresh("--version").ok()
	if !regexp.MustCompile(`^thresh version \S+ ` + regexp.QuoteMeta(runtime.Version()) + "\n$").MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for typed, want := range map[string]string{"wordc": "wordcount\t", "sort --mem": "--memory\t", "sort --compress z": "zstd\n"} {
		if got := p.thresh(append([]string{"__complete"}, strings.Fields(typed)...)...).ok(); !strings.Contains(got, want) {
			t.Errorf("%q is completed with %q", typed, got)
		}
	}
	p.bash(`eval "$(thresh completion bash)"; complete -p thresh`).ok()
}

func TestFlagsMayStandAnywhere(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\nb\n")
	p.write("-r", "c\n")
	for _, commandLine := range []string{"sort -rsq in -- -r", "sort in -r ./-r --quiet", "-q --memory 64M sort -r in ./-r"} {
		o := p.thresh(strings.Fields(commandLine)...)
		if o.prints("c\nb\na\n"); o.stderr != "" {
			t.Errorf("%s: stderr has %q", commandLine, o.stderr)
		}
	}
}

func TestSizes(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", strings.Repeat("x", 3000))
	for size, bytes := range map[string]string{"7": "7", "2K": "2048", "2k": "2048", "2KiB": "2048", "2KB": "2000", "1.5KiB": "1536"} {
		p.thresh("sort", "in", "--max-record", size).fails(1, "("+bytes+" bytes)")
	}
}

func TestStdinAndPipes(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	text := prose(1, 20_000) // more than a pipe holds
	p.write("in", text)
	for _, script := range []string{
		"thresh sort - <in",
		"cat in | thresh sort - --split-size 64KiB",
		"cat in | thresh sort /dev/stdin",
		"thresh sort <(head -n 5 in) - <(tail -n +6 in) </dev/null",
		"mkfifo fifo; cat in >fifo & thresh sort fifo",
	} {
		t.Log(script)
		p.bash(script).prints(inLineOrder(text))
	}
	p.bash("echo a | thresh grep -H a -").prints("-:a\n")
	p.expectNoScratch()
}

func TestHeadEndsAJobQuietly(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "!\n"+prose(1, 30_000))
	for _, command := range []string{"sort in", "grep '' in --split-size 64KiB", "sort in --workers 2"} {
		o := p.bash("thresh " + command + " | head -n 1")
		if o.prints("!\n"); o.stderr != "" {
			t.Errorf("%s: stderr has %q", command, o.stderr)
		}
		p.expectNoScratch()
	}
}

func TestFullStdoutIsAFailure(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	t.Parallel()
	newPlace(t).bash("echo a | thresh sort - >/dev/full").fails(1, "no space left on device")
}
