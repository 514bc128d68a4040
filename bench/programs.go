package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const module = "github.com/thresh/thresh"

// ours are the programs that are built from this module. All others are looked for on PATH.
var ours = map[string]string{
	"thresh":    module + "/cmd/thresh",
	"wordcount": module + "/examples/wordcount",
	"csvsums":   module + "/bench/jobs/csvsums",
	"jsonsums":  module + "/bench/jobs/jsonsums",
	"rounds":    module + "/bench/jobs/rounds",
}

// These stand for the python3 on PATH, if that has the library.
const (
	polarsPython     = pythonWith + "polars"
	datasketchPython = pythonWith + "datasketch"
	pythonWith       = "python3 with "
)

var errNotInstalled = errors.New("not on PATH")

// find returns the path of a program, which it builds on first use if it is ours.
func (r *runner) find(ctx context.Context, name string) (path string, err error) {
	if path, ok := r.programs[name]; ok {
		return path, nil
	}
	if pkg, ok := ours[name]; ok {
		path = filepath.Join(r.dir, name)
		build := exec.CommandContext(ctx, "go", "build", "-o", path, pkg)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s: %w\n%s", pkg, err, output)
		}
	} else if library, isPython := strings.CutPrefix(name, pythonWith); isPython {
		if path, _ = exec.LookPath("python3"); exec.CommandContext(ctx, path, "-c", "import "+library).Run() != nil {
			return "", fmt.Errorf("a %s is %w", name, errNotInstalled)
		}
	} else if path, err = exec.LookPath(name); err != nil {
		return "", fmt.Errorf("%s is %w", name, errNotInstalled)
	}
	if name == "sort" || name == "grep" {
		if version, _ := exec.CommandContext(ctx, path, "--version").Output(); !bytes.Contains(version, []byte("(GNU ")) {
			return "", fmt.Errorf("GNU %s is %w", name, errNotInstalled)
		}
	}
	r.programs[name] = path
	return path, nil
}

// findAll makes sure that all the programs of c are there.
func (r *runner) findAll(ctx context.Context, c command) error {
	for _, name := range slices.Concat(c.argv[:min(len(c.argv), 1)], c.uses) {
		if _, err := r.find(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
