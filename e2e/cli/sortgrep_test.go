package cli

import (
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestDashHIsTheHelpOnlyWithoutAnInput(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "1G\n2K\n")
	for _, commandLine := range []string{"sort -h", "sort -rh -k 2", "sort --help in", "grep -h", "grep -h K", "grep -h -e K", "grep -h --help K in"} {
		args := strings.Fields(commandLine)
		s.Thresh(args...).Prints(s.Thresh("help", args[0]).OK())
	}
	s.Thresh("sort", "-h", "in").Prints("2K\n1G\n")
	s.Thresh("sort", "in", "-h", "--workers", "2").Prints("2K\n1G\n")
	s.Thresh("grep", "-h", "K", "in", "in").Prints("2K\n2K\n")
	s.Thresh("grep", "-he", "K", "in").Prints("2K\n")
}

func TestGrepGivesWorkersItsPatterns(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", strings.Repeat("a\nb\nc\na|b\n", 500))
	s.Write("empty", "")
	s.Write("patterns", "c\na\\|b\n")
	for _, patterns := range []string{"-f patterns", "-f - <patterns", "-f <(cat patterns)", `-e c -e 'a\|b'`} {
		result := s.Bash("thresh grep -c --workers 2 --split-size 1K in empty " + patterns)
		if result.Prints("in:1000\nempty:0\n"); strings.Count(result.Stderr, `\| in a pattern is plain text here`) != 1 {
			t.Errorf("%s: want one warning:\n%s", patterns, result.Stderr)
		}
	}
	s.ExpectNoScratch()
}

func TestGrepRefusesUnusablePatternFiles(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	s.Write("patterns", "a\n(\n")
	s.Thresh("grep", "-f", "patterns", "in", "--skip-bad-records", "5").Exits(1, "patterns", "line 2", "missing closing )")
	s.Thresh("grep", "-f", "absent", "in").Exits(1, "absent")
	s.Thresh("grep", "-f", "-", "in", "-o", "out", "--cluster", "kubernetes", "--image", "x", "--workers", "1", "--dry-run").Exits(2, "cannot read stdin")
}

func TestGrepDoesNotResumeWithOtherPatterns(t *testing.T) {
	t.Parallel()
	for _, patterns := range []string{"-f patterns", "-f - <patterns"} {
		s := harness.NewSandbox(t)
		s.Write("in", strings.Repeat("a\nb\n", 1000)+strings.Repeat("x", 100)+"\n")
		s.Write("patterns", "a\n")
		grep := "thresh grep in -o out --resume --slots 1 --split-size 1K " + patterns
		s.Bash(grep+" --max-record 50").Exits(1, "--resume")

		s.Bash("mv patterns old; echo 'b|x' >patterns; "+grep).Exits(1, "cannot resume")
		s.Bash("mv old patterns; "+grep).Exits(0, "resuming")
		if got := strings.Join(s.Parts("out"), ""); got != strings.Repeat("a\n", 1000) {
			t.Errorf("%s: got %.50q", patterns, got)
		}
		s.Bash("echo 'b|x' >patterns; "+grep).Exits(1, "--overwrite")
	}
}

func TestDashHDoesNotSwallowAPipeInSilence(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Bash("thresh sort -hr < <(echo 1K)").Exits(2, "for stdin, add -")
	s.Bash("thresh grep -h K < <(echo 1K)").Exits(2, "for stdin, add -")
	s.Bash("thresh sort -h < <(echo 1K)").Exits(0, "-h prints the help", "for stdin, add -")
}

func TestGrepCountLeavesADamagedFileOutOnce(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("a", "x\ny\nx\n")
	s.Write("b.gz", "")
	s.Write("c", "")
	counted := s.Thresh("grep", "-c", "x", "a", "b.gz", "c", "--skip-bad-files=1", "--split-size=2")
	counted.Prints("a:2\nc:0\n")
	s.Thresh("grep", "-c", "x", "a", "b.gz", "--skip-bad-files=1").Prints("a:2\n")
	counted.Exits(0, "3 records in (6 B)", "1 damaged file skipped")
}
