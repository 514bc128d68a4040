package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// Package format tests the reading of lines with a split boundary at every byte. These tests show that the command gets the same.

func TestLinesAsFilesHaveThem(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for _, test := range []struct{ text, flags, want string }{
		{"a\r\nb\r\n", "", "a\nb\n"},
		{"a\n\n\nb", "", "a\n\n\nb\n"},
		{"a\rb\n", "", "a\rb\n"},
		{"", "", ""},
		{"ABABCD", "--record-separator ABC", "AB\nD\n"},
		{"xaaay", "--record-separator aa", "x\nay\n"},
		{"a\r\nb\n", `--record-separator \n`, "a\r\nb\n"},
		{"a b\x00c", `--record-separator \0`, "a b\nc\n"},
		{"\xef\xbb\xbfé\nb", "", "é\nb\n"},
		{"\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "", "é\nb\n"},
		{"\xfe\xff\x00\xe9\x00\n\x00b", "", "é\nb\n"},
		{"caf\xe9\x81\x9d\n", "--encoding latin1", "café\u0081\u009d\n"},
	} {
		s.Write("in", test.text)
		for _, splitSize := range []string{"1", "2", "1MiB"} {
			t.Logf("%q, split size %s", test.text, splitSize)
			s.Thresh(append(strings.Fields("grep ^ in --split-size "+splitSize), strings.Fields(test.flags)...)...).Prints(test.want)
		}
	}
}

func TestKeysAreBytes(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "caf\xe9\ncaf\xe8\ncaf\xe9\n")
	s.Thresh("sort", "-u", "in").Prints("caf\xe8\ncaf\xe9\n")
	result := s.Thresh("wordcount", "-q", "in")
	result.Prints("caf\t3\n")
	result.Exits(0, "warning: in:1: the text is not UTF-8", "--encoding")
}

func TestOnlyEmptyFiles(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in/a", "")
	s.Write("in/b", "")
	for _, command := range []string{"wordcount", "index", "sort"} {
		s.Thresh(command, "in").Prints("")
		s.Thresh(command, "in", "-o", command).OK()
		s.Thresh("sort", command).Prints("")
	}
}

func TestLongLines(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	long := strings.Repeat("x", 10_000_000)
	s.Write("in.txt", "z\n"+long+"\na\n")
	s.Thresh("sort", "in.txt", "--memory", "32MiB").Prints("a\n" + long + "\nz\n")
	s.Thresh("wordcount", "in.txt", "--memory", "32MiB").Prints("a\t1\n" + long + "\t1\nz\t1\n")
	s.Thresh("sort", "in.txt", "--max-record", "1MiB", "--split-size", "64MiB").Exits(1, "in.txt", "offset 2", "--max-record")
}

func TestCompressedInput(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	text := harness.RandomText(1, 5000)
	encoder, _ := zstd.NewWriter(nil)
	frame := string(encoder.EncodeAll([]byte(text), nil))

	s.Write("two.zst", frame+frame)
	result := s.Thresh("grep", "^", "two.zst", "--split-size", "4KiB")
	result.Prints(text + text)
	result.Exits(0, "two.zst", "one task reads all of it")

	s.Write("short.zst", frame[:len(frame)/2])
	s.Write("corrupt.zst", frame[:1000]+"flip"+frame[1004:])
	s.Write("empty.zst", "")
	for _, name := range []string{"short.zst", "corrupt.zst", "empty.zst"} {
		s.Thresh("sort", name, "-o", "out").Exits(1, name)
	}
	s.ExpectNames(".", "corrupt.zst", "empty.zst", "short.zst", "two.zst")
}

func TestInputThatLooksCompressedGivesAWarning(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	encoder, _ := zstd.NewWriter(nil)
	frame := string(encoder.EncodeAll([]byte("a\n"), nil))
	s.Write("in.zst", frame)
	s.Write("in/log.XZ", "\xfd7zXZ\x00")
	s.Write("sales.xlsx", "PK\x03\x04")
	s.Thresh("grep", "-q", "a", "in").Exits(0, "warning: in/log.XZ: the file seems to be xz data")
	s.Thresh("group", "--by", "k", "sales.xlsx").Exits(1, "sales.xlsx: the file seems to be a workbook")
	for stdin, want := range map[string]string{frame: "warning: -: the file seems to be zstd data", "a\n": "", "": ""} {
		cmd := s.Command(harness.Program(t, "cmd/thresh"), "grep", "-q", "a", "in.zst", "-")
		cmd.Stdin = strings.NewReader(stdin)
		result := s.Run(cmd)
		if result.Exits(0, want); want == "" && result.Stderr != "" {
			t.Errorf("stdin %q drew %q", stdin, result.Stderr)
		}
	}
}

func TestDamagedUTF32IsRefused(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "\xff\xfe\x00\x00a\x00\x00\x00\xff\xff\xff\xff")
	s.Thresh("sort", "in").Exits(1, "in: ", "not valid utf-32")
}

func TestFilesAreReadAsNamed(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	odd := []string{"dir/a b", "dir/a,b", "dir/a1", "dir/a:b", "dir/a[1]", "dir/caf\u00e9*", "dir/sub/z"}
	for _, name := range append(odd, "dir/_skipped", "dir/.hidden/x") {
		s.Write(name, "word\n")
	}
	for _, name := range append(odd, "dir/_skipped") {
		s.Thresh("index", name).Prints("word\t1\t" + name + "\n")
	}
	for _, name := range []string{"dir", "dir/", "dir/**"} {
		s.Thresh("grep", "-H", "word", name).Prints(strings.Join(odd, ":word\n") + ":word\n")
	}

	s.Thresh("sort", "dir", "missing", "-o", "out").Exits(1, "missing: no such file")
	s.Thresh("sort", "dir", "dir/*.txt", "-o", "out").Exits(1, "dir/*.txt: no file matches")
	s.ExpectNames(".", "dir")
}

func TestSmallFilesArePacked(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const folders, files = 100, 1000
	var want strings.Builder
	for folder := range folders {
		first, line := fmt.Sprintf("in/%02d/0", folder), fmt.Sprintln(folder)
		s.Write(first, line)
		want.WriteString(strings.Repeat(line, files))
		for file := 1; file < files; file++ { // links are far quicker to make than files
			if err := os.Link(s.Path(first), s.Path(fmt.Sprint(first, file))); err != nil {
				t.Fatal(err)
			}
		}
	}
	s.Thresh("grep", "^", "in", "-o", "out", "--slots", "2").OK()
	// Without a shuffle, each task writes a part.
	if parts := s.Parts("out"); len(parts) > 20 || strings.Join(parts, "") != want.String() {
		t.Errorf("%d tasks, or a wrong result", len(parts))
	}
}
