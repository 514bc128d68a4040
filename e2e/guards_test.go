package e2e

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"unicode"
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
		r := newRig(t)
		r.bash(c.setUp).ok()
		r.holdFrom("reduce", 2)
		cmd := r.job("-o", "out", "--shuffle=shuffle")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "umask " + c.umask + `; exec "$@"`, "sh"}, cmd.Args...)
		job := r.start(cmd)
		r.awaitHeld("reduce", 1)
		wantMode := func(pattern string, want fs.FileMode) {
			if info, err := os.Stat(r.matching(pattern)[0]); err != nil || info.Mode().Perm() != want {
				t.Errorf("%+v: %s is %v, %v", c, pattern, info.Mode(), err)
			}
		}
		wantMode(".out.thresh", c.unfinished)
		wantMode("shuffle/*", c.unfinished)
		r.release()
		job.wait().ok()
		wantMode("out", c.output)
	}
}

func TestSharedShuffleIsAsPrivateAsTheFolderAboveTheOutput(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\n")
	p.bash(`mkdir -m 700 private; mkdir -m 2775 shared; umask 002
		thresh stream in -o private/out --shuffle shared --map 'cat >/dev/null; ls -ld shared/*' --reduce cat`).ok()
	if listing := p.parts("private/out")[0]; !strings.HasPrefix(listing, "drwx--") || listing[7:10] != "---" {
		t.Errorf("the map output lay in %s", listing)
	}
}

func TestFileNamesCannotCommandTheTerminal(t *testing.T) {
	t.Parallel()
	const name = "a\x1b]0;owned\a\u009b2J\r"
	p := newPlace(t)
	p.write("in/"+name+".csv", "k\n1,2\n")
	p.write("warned/"+name+".csv", "k\n\xff\n")
	p.write("plain", "a\n")
	p.thresh("sort", "plain", "-o", name).ok()
	p.thresh("sort", "plain", "-o", "out").ok()
	p.write("out/"+name, "")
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
		ran := p.thresh(args...)
		shown := ran.stdout + ran.stderr
		if !strings.Contains(shown, "owned") || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q shows %q", args, shown)
		}
	}
}

func TestScriptsAreGivenNoSecrets(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "a\n")
	for _, flags := range []string{"", "--workers=1", "--ui=127.0.0.1:0"} {
		env := p.bash("THRESH_TOKEN=hush-hush-hush-hush THRESH_UI_SECRET=hush KEPT=1 thresh stream --map 'cat; env' in " + flags).ok()
		if strings.Contains(env, "hush") || !strings.Contains(env, "KEPT=1") {
			t.Errorf("with %q, a script has a secret, or lacks another variable", flags)
		}
	}
}
