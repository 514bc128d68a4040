package cli

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestUnfinishedDataIsOpenOnlyToThoseWhoWorkOnIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setUp, umask       string
		unfinished, output fs.FileMode
	}{
		{"mkdir -m 700 out", "022", 0o700, 0o700},
		{"mkdir -m 700 out", "000", 0o700, 0o700},
		{"", "022", 0o700, 0o755},
		{"", "002", 0o770, 0o775},
		{"", "000", 0o777, 0o777},
		{"chmod g+ws .; mkdir shuffle", "002", 0o770, 0o775},
	} {
		ctl := harness.NewController(t)
		ctl.Bash(c.setUp).OK()
		ctl.HoldFrom("reduce", 2)
		cmd := ctl.JobCommand("-o", "out", "--shuffle=shuffle")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "umask " + c.umask + `; exec "$@"`, "sh"}, cmd.Args...)
		job := ctl.Start(cmd)
		ctl.AwaitHeld("reduce", 1)
		wantMode := func(pattern string, want fs.FileMode) {
			if info, err := os.Stat(ctl.Glob(pattern)[0]); err != nil || info.Mode().Perm() != want {
				t.Errorf("%+v: %s is %v, %v", c, pattern, info.Mode(), err)
			}
		}
		wantMode(".out.thresh", c.unfinished)
		wantMode("shuffle/*", c.unfinished)
		ctl.Release()
		job.Wait().OK()
		wantMode("out", c.output)
	}
}

func TestSharedShuffleIsAsPrivateAsTheFolderAboveTheOutput(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	s.Bash(`mkdir -m 700 private; mkdir -m 2775 shared; umask 002
		thresh stream in -o private/out --shuffle shared --map 'cat >/dev/null; ls -ld shared/*' --reduce cat`).OK()
	if listing := s.Parts("private/out")[0]; !strings.HasPrefix(listing, "drwx--") || listing[7:10] != "---" {
		t.Errorf("the map output lay in %s", listing)
	}
}

func TestControlCharactersInFileNamesAreEscaped(t *testing.T) {
	t.Parallel()
	const name = "a\x1b]0;owned\a\u009b2J\r"
	s := harness.NewSandbox(t)
	s.Write("in/"+name+".csv", "k\n1,2\n")
	s.Write("warned/"+name+".csv", "k\n\xff\n")
	s.Write("plain", "a\n")
	s.Thresh("sort", "plain", "-o", name).OK()
	s.Thresh("sort", "plain", "-o", "out").OK()
	s.Write("out/"+name, "")
	for _, args := range [][]string{
		{"sort", name + "absent"},
		{"sort", name, "--explain"},
		{"group", "--by=k", "--count", "in"},
		{"group", "--by=k", "--count", "in", "--workers=1", "--verbose"},
		{"group", "--by=k", "--count", "in", "--skip-bad-records=1"},
		{"group", "--by=k", "--count", "warned", "-o", "grouped"},
		{"stream", "--map", `echo "$THRESH_INPUT_FILE" >&2; false`, "--max-attempts=1", "in/" + name + ".csv"},
		{"verify", name},
		{"verify", "out"},
	} {
		ran := s.Thresh(args...)
		shown := ran.Stdout + ran.Stderr
		if !strings.Contains(shown, "owned") || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q shows %q", args, shown)
		}
	}
}

func TestScriptsAreGivenNoSecrets(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	for _, flags := range []string{"", "--workers=1", "--ui=127.0.0.1:0"} {
		env := s.Bash("THRESH_TOKEN=hush-hush-hush-hush THRESH_UI_SECRET=hush KEPT=1 thresh stream --map 'cat; env' in " + flags).OK()
		if strings.Contains(env, "hush") || !strings.Contains(env, "KEPT=1") {
			t.Errorf("with %q, a script has a secret, or lacks another variable", flags)
		}
	}
}
