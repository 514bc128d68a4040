//go:build services && linux

package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
	"github.com/thresh/thresh/internal/testenv/netns"
)

// smallDisk is a tmpfs at "disk", which only commands run on host see.
type smallDisk struct {
	*harness.Sandbox
	host *netns.Host
	seen *harness.Sandbox // where the test finds the disk's files
}

func newSmallDisk(t *testing.T, options string) smallDisk {
	s, host := harness.NewSandbox(t), netns.New(t).AddHost("host")
	host.Shell(`mkdir "$1"; mount -t tmpfs -o "$2" small "$1"`, s.Path("disk"), options)
	return smallDisk{s, host, &harness.Sandbox{T: t, Dir: host.Path(s.Path("disk")), Tmp: s.Tmp}}
}

func (d smallDisk) sort(args ...string) error {
	_, err := d.host.Output(d.Command(harness.Program(d.T, "cmd/thresh"), append([]string{"sort"}, args...)...))
	return err
}

func (d smallDisk) expectFull(err error, folder string) {
	d.T.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, "exit status 1") ||
		!strings.Contains(text, "no space left on device") || !strings.Contains(text, "writing in "+d.Path(folder)) {
		d.T.Fatalf("got %v", err)
	}
}

func (d smallDisk) expectOutput(input string) {
	d.T.Helper()
	if strings.Join(d.seen.Parts("out"), "") != harness.SortLines(input) {
		d.T.Fatal("the output is not the sorted input")
	}
}

func TestOutputOnFullDisk(t *testing.T) {
	d := newSmallDisk(t, "size=1m")
	small, large := harness.RandomText(1, 100), harness.RandomText(2, 60_000)
	d.Write("small.txt", small)
	d.Write("large.txt", large)

	d.expectFull(d.sort("large.txt", "-o", "disk/out"), "disk")
	if _, err := os.Stat(d.seen.Path("out")); err == nil {
		t.Fatal("a failed job left an output")
	}

	if err := d.sort("small.txt", "-o", "disk/out"); err != nil {
		t.Fatal(err)
	}
	d.expectFull(d.sort("large.txt", "-o", "disk/out", "--overwrite", "--workers", "2"), "disk")
	d.expectOutput(small)

	d.host.Shell(`mount -o remount,size=16m "$1"`, d.Path("disk"))
	if err := d.sort("large.txt", "-o", "disk/out", "--overwrite", "--workers", "2", "--resume"); err != nil {
		t.Fatal(err)
	}
	d.expectOutput(large)
	d.seen.ExpectNames(".", "out")
}

// With one more inode each time, the disk fills at every file that a job makes, the commit's included.
func TestOutputWithoutInodes(t *testing.T) {
	d := newSmallDisk(t, "nr_inodes=100")
	first, second := harness.RandomText(1, 100), harness.RandomText(2, 100)
	d.Write("first.txt", first)
	d.Write("second.txt", second)
	if err := d.sort("first.txt", "-o", "disk/out", "--reducers", "1"); err != nil {
		t.Fatal(err)
	}
	const inUse = 4 // the disk's root, the output, its part and its manifest
	for inodes := inUse; ; inodes++ {
		d.host.Shell(`rm -rf "$1/.out.thresh"; mount -o "remount,nr_inodes=$2" "$1"`, d.Path("disk"), fmt.Sprint(inodes))
		err := d.sort("second.txt", "-o", "disk/out", "--overwrite", "--reducers", "2", "--max-attempts", "1")
		if err == nil && inodes > inUse {
			break
		}
		if text := fmt.Sprint(err); !strings.Contains(text, "no space left on device") || !strings.Contains(text, d.Path("disk")) {
			t.Fatalf("with %d inodes: got %v", inodes, err)
		}
		d.expectOutput(first)
	}
	d.expectOutput(second)
}

func TestOutputOnMountPointIsRefused(t *testing.T) {
	d := newSmallDisk(t, "size=1m")
	d.Write("in.txt", "a\n")
	d.host.Shell(`mkdir "$1"; mount --bind "$1" "$1"`, d.Path("bound"))
	for _, dir := range []string{"disk", "bound"} {
		if err := d.sort("in.txt", "-o", dir); !strings.Contains(fmt.Sprint(err), "is a mount point") {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}

func TestFullScratchFolderNamesTheFlag(t *testing.T) {
	d := newSmallDisk(t, "size=1m")
	d.Write("large.txt", harness.RandomText(2, 60_000))
	for _, script := range []string{`"$0" sort large.txt -o out`, `"$0" sort large.txt -o out --workers 1`, `"$0" sort - <large.txt`} {
		_, err := d.host.Output(d.Command("sh", "-c", script+" --workdir disk", harness.Program(t, "cmd/thresh")))
		if d.expectFull(err, "disk"); strings.Count(err.Error(), "give --workdir") != 1 {
			t.Errorf("got %v", err)
		}
	}
}

func TestScratchAvoidsATmpThatIsInMemory(t *testing.T) {
	s, host := harness.NewSandbox(t), netns.New(t).AddHost("host")
	s.Write("large.txt", harness.RandomText(1, 1000)+strings.Repeat(strings.Repeat("x", 1023)+"\n", 33<<10))
	// The test's own files and its working directory may lie in the /tmp that is about to be hidden.
	t.Chdir("/")
	host.Shell(`mkdir "$1/disk"; cp "$2" "$1"; mount --bind "$1" /mnt; mount --bind "$1/disk" /var/tmp; mount -t tmpfs small /tmp`,
		s.Dir, harness.Program(t, "cmd/thresh"))
	const job = `cd /mnt; ./thresh stream --memory 32MiB --map 'head -c 9 >/dev/null; ls -d /tmp/_thresh* /var/tmp/_thresh* 2>/dev/null; cat >/dev/null' --reduce uniq large.txt 2>&1`
	if said := host.Shell("unset TMPDIR; " + job); !strings.HasPrefix(said, "/var/tmp/_thresh-scratch-") || strings.Contains(said, "warning") {
		t.Errorf("without TMPDIR: %s", said)
	}
	if said := host.Shell("export TMPDIR=/tmp; " + job); !strings.Contains(said, "\n/tmp/_thresh-scratch-") || !strings.Contains(said, "/tmp is held in memory") {
		t.Errorf("with TMPDIR: %s", said)
	}
}

func TestOutputThatIsAnInputByAnotherMountIsRefused(t *testing.T) {
	d := newSmallDisk(t, "size=1m")
	d.Write("in.txt", "a\n")
	if err := d.sort("in.txt", "-o", "disk/out"); err != nil {
		t.Fatal(err)
	}
	d.host.Shell(`mkdir "$2"; mount --bind "$1" "$2"`, d.Path("disk"), d.Path("again"))
	for input, want := range map[string]string{"again/out": "also an input", "again/out/part-00000": "inside the output", "again": "inside the input"} {
		if err := d.sort(input, "-o", "disk/out", "--overwrite"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", input, err)
		}
	}
}
