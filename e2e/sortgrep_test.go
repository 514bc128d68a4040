package e2e

import (
	"strings"
	"testing"
)

func TestDashHIsTheHelpOnlyWithoutAnInput(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "1G\n2K\n")
	for _, commandLine := range []string{"sort -h", "sort -rh -k 2", "sort --help in", "grep -h", "grep -h K", "grep -h -e K", "grep -h --help K in"} {
		args := strings.Fields(commandLine)
		p.thresh(args...).prints(p.thresh("help", args[0]).ok())
	}
	p.thresh("sort", "-h", "in").prints("2K\n1G\n")
	p.thresh("sort", "in", "-h", "--workers", "2").prints("2K\n1G\n")
	p.thresh("grep", "-h", "K", "in", "in").prints("2K\n2K\n")
	p.thresh("grep", "-he", "K", "in").prints("2K\n")
}

func TestGrepGivesWorkersItsPatterns(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", strings.Repeat("a\nb\nc\na|b\n", 500))
	p.write("empty", "")
	p.write("patterns", "c\na\\|b\n")
	for _, patterns := range []string{"-f patterns", "-f - <patterns", "-f <(cat patterns)", `-e c -e 'a\|b'`} {
		o := p.bash("thresh grep -c --workers 2 --split-size 1K in empty " + patterns)
		if o.prints("in:1000\nempty:0\n"); strings.Count(o.stderr, `\| in a pattern is plain text here`) != 1 {
			t.Errorf("%s: want one warning:\n%s", patterns, o.stderr)
		}
	}
	p.expectNoScratch()
}

func TestGrepRefusesUnusablePatternFiles(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\n")
	p.write("patterns", "a\n(\n")
	p.thresh("grep", "-f", "patterns", "in", "--skip-bad-records", "5").fails(1, "patterns", "line 2", "missing closing )")
	p.thresh("grep", "-f", "absent", "in").fails(1, "absent")
	p.thresh("grep", "-f", "-", "in", "-o", "out", "--cluster", "kubernetes", "--image", "x", "--workers", "1", "--dry-run").fails(2, "cannot read stdin")
}

func TestGrepDoesNotResumeWithOtherPatterns(t *testing.T) {
	t.Parallel()
	for _, patterns := range []string{"-f patterns", "-f - <patterns"} {
		p := newPlace(t)
		p.write("in", strings.Repeat("a\nb\n", 1000)+strings.Repeat("x", 100)+"\n")
		p.write("patterns", "a\n")
		grep := "thresh grep in -o out --resume --slots 1 --split-size 1K " + patterns
		p.bash(grep+" --max-record 50").fails(1, "--resume")

		p.bash("mv patterns old; echo 'b|x' >patterns; "+grep).fails(1, "cannot resume")
		p.bash("mv old patterns; "+grep).fails(0, "resuming")
		if got := strings.Join(p.parts("out"), ""); got != strings.Repeat("a\n", 1000) {
			t.Errorf("%s: got %.50q", patterns, got)
		}
		p.bash("echo 'b|x' >patterns; "+grep).fails(1, "--overwrite")
	}
}

func TestDashHDoesNotSwallowAPipeInSilence(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.bash("thresh sort -hr < <(echo 1K)").fails(2, "for stdin, add -")
	p.bash("thresh grep -h K < <(echo 1K)").fails(2, "for stdin, add -")
	p.bash("thresh sort -h < <(echo 1K)").fails(0, "-h prints the help", "for stdin, add -")
}

func TestGrepCountLeavesADamagedFileOutOnce(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("a", "x\ny\nx\n")
	p.write("b.gz", "")
	p.write("c", "")
	counted := p.thresh("grep", "-c", "x", "a", "b.gz", "c", "--skip-bad-files=1", "--split-size=2")
	counted.prints("a:2\nc:0\n")
	p.thresh("grep", "-c", "x", "a", "b.gz", "--skip-bad-files=1").prints("a:2\n")
	counted.fails(0, "3 records in (6 B)", "1 damaged file skipped")
}
