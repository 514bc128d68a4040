package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestOutputOverwrite(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	first, second := harness.RandomText(1, 2000), harness.RandomText(2, 2000)
	s.Write("first.txt", first)
	s.Write("second.txt", second)
	s.Write("corrupt.gz", "\x1f\x8b\x08\x00 not really")
	s.Thresh("sort", "first.txt", "-o", "out", "--reducers", "5").OK()

	s.Thresh("sort", "second.txt", "-o", "out").Exits(1, "out already exists", "--overwrite")
	s.Thresh("sort", "second.txt", "corrupt.gz", "-o", "out", "--overwrite").Exits(1, "corrupt.gz")
	s.ExpectSorted("out", first)

	s.Thresh("sort", "second.txt", "-o", "out/", "--overwrite", "--reducers", "2").OK()
	s.ExpectSorted("out", second)
	s.ExpectNames("out", "_SUCCESS", "part-00000", "part-00001")

	s.Write("out/notes.txt", "mine")
	s.Thresh("sort", "first.txt", "-o", "out", "--overwrite").Exits(1, "notes.txt")
	s.ExpectNames("out", "_SUCCESS", "notes.txt", "part-00000", "part-00001")
	s.ExpectNames(".", "corrupt.gz", "first.txt", "out", "second.txt")
}

func TestOutputAndInputMayNotOverlap(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	text := harness.RandomText(1, 100)
	s.Write("in/a.txt", text)
	s.Write("linked/b.txt", text)
	s.Thresh("sort", "in", "-o", "out").OK()
	if err := os.Symlink("../out", s.Path("linked/result")); err != nil {
		t.Fatal(err)
	}

	s.Thresh("sort", "in", "-o", "in/out").Exits(1, "inside the input")
	s.Thresh("sort", "out", "-o", "out", "--overwrite").Exits(1, "also an input")
	for _, input := range []string{"out/part-00000", "o*/part-*", "linked"} {
		s.Thresh("sort", input, "-o", "out", "--overwrite").Exits(1, "inside the output")
	}
	s.ExpectSorted("out", text)
	s.ExpectNames("in", "a.txt")

	s.Thresh("sort", "in/*.txt", "-o", "in/out").OK()
	s.ExpectSorted("in/out", text)
}

func TestOutputIsOneJobsAtATime(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("other.txt", "other\n")
	first, stdin := s.StartSortOfStdin()

	s.Thresh("sort", "other.txt", "-o", "out", "--overwrite").Exits(1, "out is in use by another job")
	for _, input := range []string{"out", ".", "*"} {
		s.Thresh("sort", input).Exits(1, "has not finished")
	}

	_, err := fmt.Fprint(stdin, "b\na\n")
	if err := errors.Join(err, stdin.Close(), first.Wait()); err != nil {
		t.Fatal(err)
	}
	s.ExpectSorted("out", "b\na\n")
	s.ExpectNames(".", "other.txt", "out")
}

func TestOutputOfKilledJobIsFreeAgain(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.txt", "b\na\n")
	killed, _ := s.StartSortOfStdin()
	if err := killed.Process.Kill(); err != nil || killed.Wait() == nil {
		t.Fatal("the job was not killed:", err)
	}
	// The glob would match the output, were it there.
	s.Thresh("sort", "*", "-o", "out").OK()
	s.ExpectSorted("out", "b\na\n")
	s.ExpectNames(".", "in.txt", "out")
}

func TestOutputCompressedIsTheNextInput(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	text := harness.RandomText(1, 3000)
	s.Write("in.txt", text)
	for compression, extension := range map[string]string{"gzip": ".gz", "zstd": ".zst"} {
		s.Thresh("sort", "in.txt", "-o", compression, "--compress", compression, "--reducers", "2").OK()
		s.ExpectNames(compression, "_SUCCESS", "part-00000"+extension, "part-00001"+extension)
		s.Thresh("verify", compression).OK()
		if s.Thresh("grep", "", compression).OK() != harness.SortLines(text) {
			t.Errorf("%s parts do not read back as the sorted input", compression)
		}
	}
}

func TestOutputVerify(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in.txt", harness.RandomText(1, 2000))
	s.Thresh("sort", "in.txt", "-o", "out", "--reducers", "3").OK()
	if got := s.Thresh("verify", "out").OK(); !strings.Contains(got, "3 parts, 2,000 records") {
		t.Errorf("got %q", got)
	}
	s.Write("out/part-00000", strings.ToUpper(s.Read("out/part-00000")))
	if err := os.Rename(s.Path("out/part-00002"), s.Path("out/part-00007")); err != nil {
		t.Fatal(err)
	}
	s.Thresh("verify", "out").Exits(1, "out/part-00000: damaged", "out/part-00002: missing", "out/part-00007: extra")
	s.Thresh("verify", ".").Exits(1, "no _SUCCESS")
}

func TestShuffleInsideTheOutputIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	for _, shuffle := range []string{"out", "./out/shuffle/"} {
		ctl.Run(ctl.JobCommand("-o", "out", "--shuffle", shuffle)).Exits(2, "is inside the output out")
	}
	ctl.ExpectRuns("map", 0)
	ctl.Run(ctl.JobCommand("-o", "out", "--shuffle", ".")).OK()
	ctl.ExpectCorrectOutput()
}
