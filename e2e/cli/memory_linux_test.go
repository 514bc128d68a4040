package cli

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/thresh/thresh/e2e/internal/harness"
)

const (
	mebibyte = 1 << 20
	// memoryBound is the smallest --memory, and what a process may use beyond that.
	memoryBound = (32 + 48) * mebibyte
)

// peakWatcher is a process's stdout, and notes its peak RSS at each write. The process cannot end before nearly all of
// its output is written. Its rusage would not do: that starts from the RSS of this process.
type peakWatcher struct {
	pid  int
	peak int
}

func (w *peakWatcher) Write(p []byte) (int, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.pid))
	if _, rest, alive := bytes.Cut(status, []byte("VmHWM:")); alive {
		var kibibytes int
		_, _ = fmt.Sscan(string(rest), &kibibytes)
		w.peak = max(w.peak, kibibytes<<10)
	}
	return len(p), nil
}

func writeLines(to io.Writer, count int, line func(i int) string) error {
	buffered := bufio.NewWriter(to)
	for i := range count {
		_, _ = buffered.WriteString(line(i) + "\n") // Flush has the error
	}
	return buffered.Flush()
}

func TestMemoryIsBounded(t *testing.T) {
	const many = 1 << 20 // a power of two, so that an odd factor shuffles
	const large, huge = 10 * mebibyte, 60 * mebibyte
	padding := strings.Repeat("x", 90)
	numbered := func(i int) string { return fmt.Sprintf("k %07d %s", i, padding) }
	shuffled := func(i int) string { return numbered(i * 7919 % many) }
	word := func(i int) string {
		return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprintf("%07d", i)) + padding
	}
	long := func(i int) string { return fmt.Sprint(i, strings.Repeat(" word", large/5)) }
	longest := func(i int) string { return fmt.Sprint(i, strings.Repeat(" word", huge/5)) }

	for _, test := range []struct {
		name, command string
		lines         int
		in, out       func(int) string
		beyond        int
	}{
		{"more keys than memory", "sort --reducers 1", many, shuffled, numbered, 0},
		{"more keys than a combiner holds", "wordcount --reducers 2", many, word, func(i int) string { return word(i) + "\t1" }, 0},
		{"one key with more values than memory", "sort -k 1,1", many, shuffled, shuffled, 0},
		{"long lines without a shuffle", "grep word --slots 1", 4, longest, longest, 3 * huge},
		{"long keys through a shuffle", "sort --slots 1", 4, func(i int) string { return longest(3 - i) }, longest, 3 * huge},
		{"long lines through scripts", "stream --map cat --reduce cat --slots 1", 2, func(i int) string { return longest(1 - i) }, longest, 3 * huge},
		// The key repeats the line, so the record that is shuffled is twice as long.
		{"long keys and values through a shuffle", "sort -k 1,2 -k 2 --slots 1", 6, func(i int) string { return long(5 - i) }, long, 3 * 2 * large},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSandbox(t)
			in, err := os.Create(s.Path("in"))
			want := crc32.NewIEEE()
			if err := errors.Join(err, writeLines(in, test.lines, test.in), in.Close(), writeLines(want, test.lines, test.out)); err != nil {
				t.Fatal(err)
			}
			cmd := s.Command(harness.Program(t, "cmd/thresh"), strings.Fields(test.command+" in -q --memory 32MiB")...)
			expectWithin(t, cmd, want.Sum32(), memoryBound+test.beyond)
		})
	}
}

func TestParquetIsReadAPageAtATime(t *testing.T) {
	t.Parallel()
	type row struct {
		A, B, C, D, E, F int64  `parquet:",dict"`
		Text             string `parquet:",plain"`
	}
	const count = 1 << 20
	rowAt := func(i int) row {
		n := int64(i%130_000) * 1e12 // a dictionary of a megabyte
		return row{n, n + 1, n + 2, n + 3, n + 4, n + 5, fmt.Sprintf("%0100d", i)}
	}
	s := harness.NewSandbox(t)
	in, err := os.Create(s.Path("in.parquet"))
	oneRowGroup, want := parquet.NewGenericWriter[row](in), crc32.NewIEEE()
	for i := 0; i < count && err == nil; i++ {
		r := rowAt(i)
		_, err = oneRowGroup.Write([]row{r})
		fmt.Fprintf(want, "%s%d,%d,%d,%d,%d,%d,%s\n", "A,B,C,D,E,F,Text\n"[min(17*i, 17):], r.A, r.B, r.C, r.D, r.E, r.F, r.Text)
	}
	if err := errors.Join(err, oneRowGroup.Close(), in.Close()); err != nil {
		t.Fatal(err)
	}
	expectWithin(t, s.Command(harness.Program(t, "cmd/thresh"), strings.Fields("select --to csv in.parquet -q --memory 32MiB")...), want.Sum32(), memoryBound)
}

// expectWithin runs a job that prints more than a pipe holds, and checks what it prints and its peak RSS.
func expectWithin(t *testing.T, cmd *exec.Cmd, checksum uint32, limit int) {
	t.Helper()
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	watcher, got := &peakWatcher{pid: cmd.Process.Pid}, crc32.NewIEEE()
	_, err = io.Copy(got, io.TeeReader(stdout, watcher))
	if err := errors.Join(err, cmd.Wait()); err != nil {
		t.Fatal(err)
	}
	if got.Sum32() != checksum {
		t.Error("wrong result")
	}
	if t.Logf("peak RSS %d MiB, of %d", watcher.peak/mebibyte, limit/mebibyte); watcher.peak == 0 || watcher.peak > limit {
		t.Fail()
	}
}

func TestALongRowIsHeldThreeTimesAtMost(t *testing.T) {
	const size = 60 * mebibyte
	cell, padding := `"`+strings.Repeat("a, b ", size/5)+`"""`, strings.Repeat("k", mebibyte)
	s := harness.NewSandbox(t)
	s.Write("long.csv", "k,v\n1,"+cell+"\n"+padding+","+cell+"\n")
	s.Write("short.csv", "k,n\n1,one\n")
	for command, want := range map[string]string{
		"group --by k --distinct v long.csv": "k,distinct_v\n1,1\n" + padding + ",1\n",
		"join --on k long.csv short.csv":     "k,v,n\n1," + cell + ",one\n",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			cmd := s.Command(harness.Program(t, "cmd/thresh"), strings.Fields(command+" -q --memory 32MiB --slots 1")...)
			expectWithin(t, cmd, crc32.ChecksumIEEE([]byte(want)), memoryBound+3*size)
		})
	}
}

func TestLargeValuesAreCombinedWithinTheBound(t *testing.T) {
	t.Parallel()
	const keys = 300
	s, key := harness.NewSandbox(t), func(i int) string { return fmt.Sprintf("%01000d", i%keys) }
	var in strings.Builder
	want := crc32.NewIEEE()
	if err := errors.Join(writeLines(&in, 4*keys, key), writeLines(want, keys, func(i int) string { return key(i) + " 4" })); err != nil {
		t.Fatal(err)
	}
	s.Write("in", in.String())
	expectWithin(t, s.Command(harness.Program(t, "e2e/testdata/histograms"), "in", "-q", "--memory=32MiB"), want.Sum32(), memoryBound)
}

// In either case, all the maps together would take more than the bound.
func TestAccumulatorsWithPointersStayWithinTheBound(t *testing.T) {
	for _, c := range []struct {
		flag         string
		keys, values int
	}{{"--jump=false", 150_000, 9}, {"--jump", 8000, 9}} {
		t.Run(c.flag, func(t *testing.T) {
			t.Parallel()
			s, key := harness.NewSandbox(t), func(i int) string { return fmt.Sprintf("%06d ", i%c.keys) }
			var in strings.Builder
			want := crc32.NewIEEE()
			if err := errors.Join(
				writeLines(&in, c.keys*c.values, func(i int) string { return key(i) + fmt.Sprint(i/c.keys) }),
				writeLines(want, c.keys, func(i int) string { return key(i) + fmt.Sprint(c.values) }),
			); err != nil {
				t.Fatal(err)
			}
			s.Write("in", in.String())
			cmd := s.Command(harness.Program(t, "e2e/testdata/sets"), "in", "-q", c.flag, "--memory=64MiB", "--slots=1", "--split-size=32MiB", "--reducers=1")
			expectWithin(t, cmd, want.Sum32(), memoryBound+32*mebibyte)
		})
	}
}

func TestManyAggregatesStayWithinTheBound(t *testing.T) {
	t.Parallel()
	const columns, keys, rows = 255, 1000, 300_000
	s, args := harness.NewSandbox(t), strings.Fields("group --by k -q --memory 64MiB --slots 16 --split-size 200KiB in.jsonl")
	for i := range columns {
		args = append(args, "--sum", fmt.Sprint("c", i))
	}
	var in, want strings.Builder
	for i := range rows {
		fmt.Fprintf(&in, `{"k":"%03d","c%d":1}`+"\n", i%keys, i%keys%columns)
	}
	for key := range keys {
		fmt.Fprintf(&want, `{"k":"%03d"`, key)
		for i := range columns {
			fmt.Fprintf(&want, `,"sum_c%d":%s`, i, map[bool]string{true: fmt.Sprint(rows / keys), false: "null"}[i == key%columns])
		}
		want.WriteString("}\n")
	}
	s.Write("in.jsonl", in.String())
	expectWithin(t, s.Command(harness.Program(t, "cmd/thresh"), args...), crc32.ChecksumIEEE([]byte(want.String())), memoryBound+32*mebibyte)
}

// Each file fills a window of 128 MiB, so only one can be read at a time. A warning has its line counted meanwhile.
func TestZstdWindowsTakeTurns(t *testing.T) {
	t.Parallel()
	const window = 128 * mebibyte
	// A frame's header, with that window, and the header of a block of 128 KiB that repeats the byte after it.
	const frameHeader, repeats = "\x28\xb5\x2f\xfd\x00\x88", "\x02\x00\x10"
	block := func(text string, last int) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(len(text)<<3|last))[:3]) + text
	}
	found := "\uFEFF" + strings.Repeat("found", 20_000) + "\n"
	file := frameHeader + strings.Repeat(repeats+"x"+block("\n", 0), window>>17) + block(found, 1)
	s := harness.NewSandbox(t)
	for i := range 4 {
		s.Write(fmt.Sprint("in/", i, ".zst"), file)
	}
	cmd := s.Command(harness.Program(t, "cmd/thresh"), strings.Fields("grep -h found in -q --memory 64MiB --slots 4 --split-size 1")...)
	expectWithin(t, cmd, crc32.ChecksumIEEE([]byte(strings.Repeat(found, 4))), (64+48)*mebibyte+window)
}
