package storage_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/storagetest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inTree moves the test into a new folder with these entries: "file", "folder/", "link -> target" or "pipe|".
// A file holds its own name.
func inTree(t *testing.T, entries ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		check(t, os.MkdirAll(filepath.Dir(name), 0o777))
		switch {
		case isLink:
			check(t, os.Symlink(target, name))
		case strings.HasSuffix(name, "|"):
			check(t, syscall.Mkfifo(strings.TrimSuffix(name, "|"), 0o666))
		case !strings.HasSuffix(name, "/"):
			check(t, os.WriteFile(name, []byte(name), 0o666))
		}
	}
}

// expectations holds, by input, the names that it stands for with | between them, or "error: " and a part of the error.
type expectations map[string]string

func (e expectations) check(t *testing.T, fsys storage.Reader) {
	t.Helper()
	for input, want := range e {
		files, err := storage.Expand(t.Context(), fsys, input)
		if text, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), text) {
				t.Errorf("%s: got %v, %v; want an error with %q", input, files, err, text)
			}
			continue
		}
		var names []string
		for _, file := range files.All() {
			names = append(names, file.Name)
			named, _ := fsys.Stat(t.Context(), file.Name)
			found, _ := fsys.Stat(t.Context(), file.Path)
			absolute := storage.IsURL(file.Path) || filepath.IsAbs(file.Path)
			if !absolute || named.Version != file.Version || found.Version != file.Version || found.Size != file.Size {
				t.Errorf("%s: listed %+v, but its name leads to %+v and its path to %+v", input, file, named, found)
			}
		}
		if got := strings.Join(names, "|"); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", input, got, err, want)
		}
	}
}

func TestExpandFolders(t *testing.T) {
	inTree(t, "d/b", "d/a/z", "d/a.txt", "d/a-b", "d/B", "d/_SUCCESS", "d/.git/x", "d/a/_tmp/y", "empty/", "_in/x")
	const all = "d/B|d/a-b|d/a.txt|d/a/z|d/b"
	expectations{
		"d": all, "d/": all, "d//": all,
		"./d/a":          "./d/a/z",
		"d/_SUCCESS":     "d/_SUCCESS",
		"_in":            "_in/x",
		"empty":          "",
		"absent":         "error: absent: no such file",
		"":               "error: empty",
		"gs://bucket/in": "error: only local paths and s3://",
	}.check(t, storage.Local{})
}

func TestExpandTakesExistingNamesLiterally(t *testing.T) {
	names := []string{"a b", "a,b", "a:b", "a[1]", "a*", "{a,b}", `a\b`, "caf\u00e9", "a[", "x[1]/f.txt"}
	inTree(t, append([]string{"a1", "a", "x1/g.txt"}, names...)...)
	want := expectations{"x[1]": "x[1]/f.txt", "x[1]/*.txt": "x[1]/f.txt"}
	for _, name := range names {
		want[name] = name
	}
	want.check(t, storage.Local{})
}

func TestExpandGlobs(t *testing.T) {
	inTree(t, "a.txt", "b.txt", "c.csv", "_d.txt", ".e.txt", "s/f.txt", "s/t/g.txt", "s/_u/h.txt", "s2/i.csv", "pipe|")
	expectations{
		"*.txt":         "a.txt|b.txt",
		"./[ac].*":      "./a.txt|./c.csv",
		"{b,c}.???":     "b.txt|c.csv",
		"**/*.txt":      "a.txt|b.txt|s/f.txt|s/t/g.txt",
		"s/**":          "s/f.txt|s/t/g.txt",
		"s*":            "s/f.txt|s/t/g.txt|s2/i.csv",
		"s/*/":          "s/t/g.txt",
		"**/t":          "s/t/g.txt",
		"**/**/g.txt":   "s/t/g.txt",
		"{s/t,s2}/*":    "s/t/g.txt|s2/i.csv",
		"*/_u/*":        "s/_u/h.txt",
		"_*":            "_d.txt",
		"s/../s2/*.csv": "s/../s2/i.csv",
		"*.json":        "error: *.json: no file matches",
		"absent/*":      "error: absent/*: no file matches",
		"[":             "error: not a valid pattern",
		"p*":            "error: pipe: is a pipe",
	}.check(t, storage.Local{})
}

func TestExpandLinksAndPipes(t *testing.T) {
	inTree(t, "real/deep/x", "real/y", "d/file -> ../real/y", "d/folder -> ../real/deep", "d/self -> .",
		"d/sub/up -> ..", "d/_broken -> nowhere", "broken/link -> nowhere", "loop/a -> a", "piped/p|", "short -> real/deep")
	expectations{
		"d":          "d/file|d/folder/x",
		"d/**/x":     "d/folder/x",
		"short":      "short/x",
		"short/../y": "short/../y",
		"broken":     "error: broken/link: is a broken link",
		"loop":       "error: loop/a: too many levels",
		"piped":      "error: piped/p: is a pipe",
	}.check(t, storage.Local{})

	t.Chdir("short")
	expectations{"../y": "../y"}.check(t, storage.Local{})
}

func TestExpandRefusesUnfinishedOutput(t *testing.T) {
	inTree(t, "d/a.txt", "d/.out.thresh/staging-1/part", "made/", ".made.thresh/lock",
		"e/old/part-00000", "e/old/_SUCCESS", "e/.old.thresh/lock", "f/a.txt", "f/.gone.thresh/notes")
	const refused = "error: has not finished"
	expectations{
		"d": refused, "d/out": refused, "d/*": refused, "d/out/part-*": refused, "d/.out.thresh": refused, "made": refused,
		"d/*.txt": "d/a.txt", "d/**/*.txt": "d/a.txt",
		"f": "f/a.txt", "e": "e/old/part-00000", "e/old": "e/old/part-00000",
	}.check(t, storage.Local{})
}

func TestExpandInBucket(t *testing.T) {
	bucket := new(storagetest.Bucket)
	for _, key := range []string{
		"logs/b", "logs/a//x", "logs/_tmp/y", "logs-old/c", "both", "both/d", "x[1]", "x1",
		"jobs/half/part-0", "jobs/half/_thresh/next", "done/part-0", "done/_SUCCESS", "done/_thresh/lock",
	} {
		bucket.Put("s3://b/"+key, key)
	}
	for _, marker := range []string{"logs", "logs/", "logs/a/", "logs/a_$folder$", "empty/", "nothing"} {
		bucket.Put("s3://b/"+marker, "")
	}
	const logs, refused = "s3://b/logs/a//x|s3://b/logs/b", "error: has not finished"
	expectations{
		"s3://b/logs": logs, "s3://b/logs/": logs, "s3://b/log?": logs,
		"s3://b/logs*/[bc]": "s3://b/logs-old/c|s3://b/logs/b",
		"s3://b/both":       "s3://b/both",
		"s3://b/both/":      "s3://b/both/d",
		"s3://b/x[1]":       "s3://b/x[1]",
		"s3://b/nothing":    "s3://b/nothing",
		"s3://b/empty":      "",
		"s3://b/done":       "s3://b/done/part-0",
		"s3://b/log":        "error: s3://b/log: no such file",
		"s3://":             "error: no bucket",
		"s3://*/logs":       "error: cannot be a pattern",

		"s3://b": refused, "s3://b/jobs": refused, "s3://b/jobs/half": refused,
		"s3://b/jobs/half/part-*": refused, "s3://b/jobs/*/part-*": refused, "s3://b/jobs/half/*": refused,
	}.check(t, bucket)
}

func TestExpandManyFiles(t *testing.T) {
	var names []string
	for i := range 1500 {
		names = append(names, fmt.Sprintf("d/%d/%d", i%2, i))
	}
	inTree(t, names...)
	slices.Sort(names)
	expectations{"d": strings.Join(names, "|")}.check(t, storage.Local{})
}

func TestIsStream(t *testing.T) {
	inTree(t, "file", "folder/", "pipe|", "link -> pipe", "sparse")
	check(t, errors.Join(os.WriteFile("empty", nil, 0o666), os.Truncate("sparse", 0), os.Truncate("sparse", 1<<20)))
	want := map[string]bool{
		"-": true, "/dev/stdin": true, "/dev/fd/63": true, "/dev/null": true, "pipe": true, "link": true,
		"file": false, "empty": false, "sparse": false, "folder": false, "absent": false, "*": false, "s3://b/k": false,
	}
	if runtime.GOOS == "linux" {
		want["/proc/self/status"] = true
		expectations{"/proc/self/stat*": "error: unknown size"}.check(t, storage.Local{})
	}
	for input, isStream := range want {
		if storage.IsStream(input) != isStream {
			t.Errorf("IsStream(%q) = %v", input, !isStream)
		}
	}
}
