package mr_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// scratch holds the programs, the plugins and the sockets, whose paths must be short.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "mr"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // nobody is left to tell
	m.Run()
}

func built(name string) string { return filepath.Join(scratch, name) }

func goTool(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// build makes everything once, with the race detector if the tests have it.
var build = sync.OnceValue(func() error {
	info, _ := debug.ReadBuildInfo()
	race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
	steps := [][]string{
		{"..", "-o", scratch, "./cmd/mrcoordinator", "./cmd/mrworker", "./cmd/mrsequential"},
		{"..", "-buildmode=plugin", "-o", built("wc.so"), "./examples/lab/wc"},
		{"..", "-buildmode=plugin", "-o", built("indexer.so"), "./examples/lab/indexer"},
		{"testdata/apps", "-buildmode=plugin", "-o", built("apps.so"), "."},
	}
	var errs []error
	for _, step := range steps {
		_, err := goTool(step[0], append([]string{"build", race, "-buildvcs=false", "-ldflags=-w"}, step[1:]...)...)
		errs = append(errs, err)
	}
	// go test reuses a result until a file that the test looked at changes.
	for _, dir := range []string{"../cmd", "../examples/lab", "../internal/lab/labplugin", "testdata"} {
		errs = append(errs, filepath.Walk(dir, func(_ string, _ fs.FileInfo, err error) error { return err }))
	}
	return errors.Join(errs...)
})

func needPlugins(t *testing.T) {
	t.Helper()
	cgo, compiler, _ := strings.Cut(must(goTool(".", "env", "CGO_ENABLED", "CC")), "\n")
	if _, err := exec.LookPath(strings.Fields(compiler)[0]); err != nil || cgo != "1" {
		t.Skip("Go plugins need cgo and a C compiler")
	}
	if err := build(); err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
