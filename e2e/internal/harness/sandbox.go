package harness

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thresh/thresh/internal/status/report"
)

// Sandbox is a folder to run commands in. Its methods take file names that are relative to that folder.
type Sandbox struct {
	T   *testing.T
	Dir string // the commands' working directory
	Tmp string // their TMPDIR, which no other test shares
}

// NewSandbox makes an empty sandbox, which is removed when the test ends.
func NewSandbox(t *testing.T) *Sandbox { return &Sandbox{T: t, Dir: t.TempDir(), Tmp: t.TempDir()} }

// ShortTempDir is like t.TempDir, but leaves room for a Unix socket, whose path is limited to about 100 bytes.
func ShortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "e2e")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// Path is the absolute path of a name in the sandbox.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes a file, and makes the folders above it.
func (s *Sandbox) Write(name, contents string) {
	s.T.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.Path(name)), 0o777), os.WriteFile(s.Path(name), []byte(contents), 0o666)); err != nil {
		s.T.Fatal(err)
	}
}

// Read returns the contents of a file, which must exist.
func (s *Sandbox) Read(name string) string {
	s.T.Helper()
	contents, err := os.ReadFile(s.Path(name))
	if err != nil {
		s.T.Fatal(err)
	}
	return string(contents)
}

// Exists reports whether there is a file or folder of that name.
func (s *Sandbox) Exists(name string) bool {
	_, err := os.Stat(s.Path(name))
	return err == nil
}

// Glob lists the absolute paths that match a pattern, in Dir or in Tmp.
func (s *Sandbox) Glob(pattern string) []string {
	here, _ := filepath.Glob(s.Path(pattern))
	temporary, _ := filepath.Glob(filepath.Join(s.Tmp, pattern))
	return append(here, temporary...)
}

// ListDir lists the names in any folder, in order and with hidden files.
func ListDir(t testing.TB, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, entry := range entries {
		listed = append(listed, entry.Name())
	}
	return listed
}

// Parts is the contents of each part at the top of an output, in order. The output must have its manifest.
func (s *Sandbox) Parts(dir string) []string {
	s.T.Helper()
	s.Read(filepath.Join(dir, "_SUCCESS"))
	var parts []string
	for _, name := range ListDir(s.T, s.Path(dir)) {
		if strings.HasPrefix(name, "part-") {
			parts = append(parts, s.Read(filepath.Join(dir, name)))
		}
	}
	return parts
}

// Report reads what --report r.json wrote.
func (s *Sandbox) Report() (r report.Report) {
	s.T.Helper()
	if err := json.Unmarshal([]byte(s.Read("r.json")), &r); err != nil {
		s.T.Fatal(err)
	}
	return r
}

// CountAttempts counts the attempts in the Report that had an outcome, such as "lost".
func (s *Sandbox) CountAttempts(outcome string) int {
	s.T.Helper()
	return len(slices.DeleteFunc(s.Report().Attempts, func(a report.Attempt) bool { return a.Outcome != outcome }))
}

// ExpectNames requires that a folder holds exactly these names, which must be given in order.
func (s *Sandbox) ExpectNames(dir string, want ...string) {
	s.T.Helper()
	if got := ListDir(s.T, s.Path(dir)); !slices.Equal(got, want) {
		s.T.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

// ExpectNoScratch requires that Tmp is empty.
func (s *Sandbox) ExpectNoScratch() {
	s.T.Helper()
	if left := ListDir(s.T, s.Tmp); len(left) > 0 {
		s.T.Fatalf("%q left in TMPDIR", left)
	}
}

// ExpectSorted requires that an output holds the lines of input in order, and passes thresh verify.
func (s *Sandbox) ExpectSorted(dir, input string) {
	s.T.Helper()
	if got := strings.Join(s.Parts(dir), ""); got != SortLines(input) {
		s.T.Fatalf("%s holds %d bytes that are not the %d of the input, sorted", dir, len(got), len(input))
	}
	s.Thresh("verify", dir).OK()
}

// Await polls until a condition holds. After 90 seconds it fails the test, with what as the thing that it waited for.
func (s *Sandbox) Await(what string, holds func() bool) {
	s.T.Helper()
	started := time.Now()
	for !holds() {
		waited := time.Since(started)
		if waited > 90*time.Second {
			s.T.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(min(waited/50+200*time.Microsecond, 20*time.Millisecond))
	}
}
