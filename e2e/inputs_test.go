package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// Package format tries the reading of lines at every edge. These tests show that the command gets the same.

func TestLinesAsFilesHaveThem(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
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
		p.write("in", test.text)
		for _, splitSize := range []string{"1", "2", "1MiB"} {
			t.Logf("%q, split size %s", test.text, splitSize)
			p.thresh(append(strings.Fields("grep ^ in --split-size "+splitSize), strings.Fields(test.flags)...)...).prints(test.want)
		}
	}
}

func TestKeysAreBytes(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "caf\xe9\ncaf\xe8\ncaf\xe9\n")
	p.thresh("sort", "-u", "in").prints("caf\xe8\ncaf\xe9\n")
	o := p.thresh("wordcount", "-q", "in")
	o.prints("caf\t3\n")
	o.fails(0, "warning: in:1: the text is not UTF-8", "--encoding")
}

func TestOnlyEmptyFiles(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in/a", "")
	p.write("in/b", "")
	for _, command := range []string{"wordcount", "index", "sort"} {
		p.thresh(command, "in").prints("")
		p.thresh(command, "in", "-o", command).ok()
		p.thresh("sort", command).prints("")
	}
}

func TestLongLines(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	long := strings.Repeat("x", 10_000_000)
	p.write("in.txt", "z\n"+long+"\na\n")
	p.thresh("sort", "in.txt", "--memory", "32MiB").prints("a\n" + long + "\nz\n")
	p.thresh("wordcount", "in.txt", "--memory", "32MiB").prints("a\t1\n" + long + "\t1\nz\t1\n")
	p.thresh("sort", "in.txt", "--max-record", "1MiB", "--split-size", "64MiB").fails(1, "in.txt", "offset 2", "--max-record")
}

func TestCompressedInput(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	text := prose(1, 5000)
	encoder, _ := zstd.NewWriter(nil)
	frame := string(encoder.EncodeAll([]byte(text), nil))

	p.write("two.zst", frame+frame)
	o := p.thresh("grep", "^", "two.zst", "--split-size", "4KiB")
	o.prints(text + text)
	o.fails(0, "two.zst", "one task reads all of it")

	p.write("short.zst", frame[:len(frame)/2])
	p.write("corrupt.zst", frame[:1000]+"flip"+frame[1004:])
	p.write("empty.zst", "")
	for _, name := range []string{"short.zst", "corrupt.zst", "empty.zst"} {
		p.thresh("sort", name, "-o", "out").fails(1, name)
	}
	p.expectNames(".", "corrupt.zst", "empty.zst", "short.zst", "two.zst")
}

func TestPackedInputDrawsAWarning(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	encoder, _ := zstd.NewWriter(nil)
	frame := string(encoder.EncodeAll([]byte("a\n"), nil))
	p.write("in.zst", frame)
	p.write("in/log.XZ", "\xfd7zXZ\x00")
	p.write("sales.xlsx", "PK\x03\x04")
	p.thresh("grep", "-q", "a", "in").fails(0, "warning: in/log.XZ: the file seems to be xz data")
	p.thresh("group", "--by", "k", "sales.xlsx").fails(1, "sales.xlsx: the file seems to be a workbook")
	for stdin, want := range map[string]string{frame: "warning: -: the file seems to be zstd data", "a\n": "", "": ""} {
		cmd := p.command(program(t, "cmd/thresh"), "grep", "-q", "a", "in.zst", "-")
		cmd.Stdin = strings.NewReader(stdin)
		o := p.run(cmd)
		if o.fails(0, want); want == "" && o.stderr != "" {
			t.Errorf("stdin %q drew %q", stdin, o.stderr)
		}
	}
}

func TestDamagedUTF32IsRefused(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "\xff\xfe\x00\x00a\x00\x00\x00\xff\xff\xff\xff")
	p.thresh("sort", "in").fails(1, "in: ", "not valid utf-32")
}

func TestFilesAreReadAsNamed(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	odd := []string{"dir/a b", "dir/a,b", "dir/a1", "dir/a:b", "dir/a[1]", "dir/caf\u00e9*", "dir/sub/z"}
	for _, name := range append(odd, "dir/_skipped", "dir/.hidden/x") {
		p.write(name, "word\n")
	}
	for _, name := range append(odd, "dir/_skipped") {
		p.thresh("index", name).prints("word\t1\t" + name + "\n")
	}
	for _, name := range []string{"dir", "dir/", "dir/**"} {
		p.thresh("grep", "-H", "word", name).prints(strings.Join(odd, ":word\n") + ":word\n")
	}

	p.thresh("sort", "dir", "missing", "-o", "out").fails(1, "missing: no such file")
	p.thresh("sort", "dir", "dir/*.txt", "-o", "out").fails(1, "dir/*.txt: no file matches")
	p.expectNames(".", "dir")
}

func TestSmallFilesArePacked(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const folders, files = 100, 1000
	var want strings.Builder
	for folder := range folders {
		first, line := fmt.Sprintf("in/%02d/0", folder), fmt.Sprintln(folder)
		p.write(first, line)
		want.WriteString(strings.Repeat(line, files))
		for file := 1; file < files; file++ { // links are far quicker to make than files
			if err := os.Link(p.path(first), p.path(fmt.Sprint(first, file))); err != nil {
				t.Fatal(err)
			}
		}
	}
	p.thresh("grep", "^", "in", "-o", "out", "--slots", "2").ok()
	// Without a shuffle, each task writes a part.
	if parts := p.parts("out"); len(parts) > 20 || strings.Join(parts, "") != want.String() {
		t.Errorf("%d tasks, or a wrong result", len(parts))
	}
}
