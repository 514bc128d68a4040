package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// writeHugeKeys writes rows of the given keys, each numbered from 0 and padded to size.
func writeHugeKeys(s *harness.Sandbox, name string, size int, counts map[string]int) {
	file, err := os.Create(s.Path(name))
	if err != nil {
		s.T.Fatal(err)
	}
	w, padding := bufio.NewWriter(file), strings.Repeat("x", size)
	fmt.Fprintln(w, "k,n,padding")
	for key, count := range counts {
		for n := range count {
			fmt.Fprintf(w, "%s,%d,%s\n", key, n, padding)
		}
	}
	if err := errors.Join(w.Flush(), file.Close()); err != nil {
		s.T.Fatal(err)
	}
}

// The pairs of a key that outgrows memory on both sides would fill a disk. So one key has more than fits on the left,
// one on the right, and one on both but unmatched; a last one spills on both sides, and has more pairs than fit.
func TestJoinOfHugeKeysStaysWithinMemory(t *testing.T) {
	const size, huge, many = 64 << 10, 1300, 40
	const limitKiB = (32 + 48) << 10
	s := harness.NewSandbox(t)
	writeHugeKeys(s, "left.csv", size, map[string]int{"": huge, "both": many, "left": huge, "right": 1})
	writeHugeKeys(s, "right.csv", size, map[string]int{"": huge, "both": many, "left": 1, "right": huge})
	cmd := s.Command(harness.Program(t, "cmd/thresh"), "join", "--outer", "--on", "k", "left.csv", "right.csv", "--memory", "32MiB")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	rows := bufio.NewScanner(stdout)
	rows.Buffer(nil, 4*size)
	expect := func(format string, args ...any) {
		rows.Scan()
		got := strings.ReplaceAll(rows.Text(), strings.Repeat("x", size), "…")
		if want := fmt.Sprintf(format, args...); got != want {
			_ = cmd.Process.Kill()
			t.Fatalf("got %.80q, want %q; %v: %s", got, want, cmd.Wait(), &stderr)
		}
	}
	expect("k,n,padding,n_right,padding_right")
	for _, format := range []string{",%d,…,,", ",,,%d,…"} {
		for n := range huge {
			expect(format, n)
		}
	}
	for n := range many * many {
		expect("both,%d,…,%d,…", n/many, n%many)
	}
	for n := range huge {
		expect("left,%d,…,0,…", n)
	}

	// A row is larger than the pipe, so the process is still there. Its rusage would include the peak of this one.
	expect("right,0,…,0,…")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	if _, scanErr := fmt.Sscan(peak, &peakKiB); scanErr != nil || peakKiB > limitKiB {
		t.Errorf("the peak was %d KiB, and the limit is %d; %v", peakKiB, limitKiB, errors.Join(err, scanErr))
	}
	t.Logf("peak: %d KiB", peakKiB)
	for n := 1; n < huge; n++ {
		expect("right,0,…,%d,…", n)
	}
	if expect(""); cmd.Wait() != nil {
		t.Fatal(&stderr)
	}
}
