package thresh_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thresh/thresh"
)

// A record after a shuffle has a key in place of a file. The golden lines for files are in e2e/testdata/tables.
func TestRejectedAfterAShuffleKeepsItsFormat(t *testing.T) {
	golden, err := os.ReadFile("testdata/rejected.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	in := tempLines(t, "a 1", "b 2", "b 3")
	var rejected, printed strings.Builder
	config := thresh.Config{SkipBadRecords: 1, Rejected: &rejected, Stdout: &printed}
	_, err = thresh.Run(t.Context(), config, func(job *thresh.Job) error {
		sums := thresh.Combine(readPairs(job, in), thresh.Sum)
		thresh.WriteText(thresh.FlatMap(sums, func(_ *thresh.Task, sum pair, emit func(pair)) error {
			if emit(sum); sum.Value > 1 {
				return thresh.BadRecord(errors.New("too many"))
			}
			return nil
		}), "")
		return nil
	})
	if err != nil || printed.String() != "a\t1\n" || rejected.String() != string(golden) {
		t.Errorf("%v; printed %q, and rejected %s", err, &printed, &rejected)
	}
}

// firstBytes is a Format that emits the first two bytes of a file.
type firstBytes struct{}

func (firstBytes) Decode(_ *thresh.Task, file io.Reader, emit func(string)) error {
	all, err := io.ReadAll(file)
	emit(fmt.Sprintf("%.2x", all))
	return err
}

func TestEverySourceLeavesADamagedFileOutWhole(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, strings.Repeat("7\n", 100_000))
	_ = w.Close()
	dir := t.TempDir()
	for name, data := range map[string]string{"a.gz": packed.String()[:packed.Len()-1], "b": "\xff\xfe8\x00\n\x008", "c": "1\n\n2\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for name, c := range map[string]struct {
		read func(*thresh.Job)
		want string
		// Read does not decode, so to it only the compressed file is damaged.
		rejected, empty int64
	}{
		"lines": {func(job *thresh.Job) { thresh.WriteText(thresh.ReadLines(job, dir), "") }, "1\n\n2\n", 2, 0},
		"JSON":  {func(job *thresh.Job) { copyJSON[int](job, dir) }, "1\n2\n", 2, 1},
		"CSV":   {func(job *thresh.Job) { copyCSV[[]string](thresh.CSV{}, thresh.CSV{NoHeader: true})(job, dir) }, "2\n", 2, 1},
		"files": {func(job *thresh.Job) {
			thresh.WriteText(each(thresh.ReadFiles(job, dir), func(_ *thresh.Task, f thresh.File) int { return len(f.Contents) }), "")
		}, "5\n", 2, 0},
		"a Format": {func(job *thresh.Job) { thresh.WriteText(thresh.Read(job, firstBytes{}, dir), "") }, "fffe\n310a\n", 1, 0},
	} {
		for _, splitSize := range []int64{0, 2} {
			var printed, rejected strings.Builder
			config := thresh.Config{SkipBadFiles: c.rejected, SplitSize: splitSize, Stdout: &printed, Rejected: &rejected}
			build := func(job *thresh.Job) error { c.read(job); return nil }
			result, err := thresh.Run(t.Context(), config, build)
			if err != nil || printed.String() != c.want || result.RejectedFiles != c.rejected || result.Rejected != 0 || result.EmptyRows != c.empty {
				t.Errorf("%s in splits of %d: printed %.40q, with %+v, %v", name, splitSize, &printed, result, err)
			}
			first := fmt.Sprintf(`{"version":1,"file":"%s/a.gz","reason":"the compressed file is truncated","whole_file":true}`+"\n", dir)
			if !strings.HasPrefix(rejected.String(), first) || strings.Count(rejected.String(), "\n") != int(c.rejected) {
				t.Errorf("%s in splits of %d rejected\n%s", name, splitSize, &rejected)
			}
			config.SkipBadFiles--
			if _, err := thresh.Run(t.Context(), config, build); err == nil {
				t.Errorf("%s in splits of %d: one damaged file too many was tolerated", name, splitSize)
			}
		}
	}
}

func TestTaskWarnsOnceForEachFileAndReason(t *testing.T) {
	in := tempLines(t, "a", "odd", "odd")
	var log strings.Builder
	wantPrinted(t, thresh.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(job *thresh.Job) thresh.Data[string] {
		return each(thresh.ReadLines(job, in), func(task *thresh.Task, line string) string {
			if line == "odd" {
				task.Warn("this is odd")
			}
			return line
		})
	}, "a", "odd", "odd")
	if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), in+":2: this is odd") {
		t.Errorf("the log is\n%s", &log)
	}
}
