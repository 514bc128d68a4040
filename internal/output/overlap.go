package output

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/storage"
)

// refuseOverlap fails if the output, called name and resolved to dir, holds an input or lies in one. Of several such
// inputs it names the first in byte order, whatever order they come in.
func refuseOverlap(name, dir string, inputs iter.Seq[string]) error {
	if inputs == nil {
		return nil
	}
	output := locate(dir)
	var (
		paths   locator
		refusal error
		culprit string // the input that refusal names
	)
	for path := range inputs {
		if refusal != nil && path >= culprit {
			continue
		}
		switch input := paths.locate(path); {
		case input.within(output) && output.within(input):
			culprit, refusal = path, fmt.Errorf("output %s is also an input", name)
		case input.within(output):
			culprit, refusal = path, fmt.Errorf("input %s is inside the output %s", path, name)
		case output.within(input):
			culprit, refusal = path, fmt.Errorf("output %s is inside the input %s", name, path)
		}
	}
	return refusal
}

// locator is locate for a great many files, of which those in one folder come together. It remembers the last folder.
type locator struct {
	folder   string
	location location // of folder
}

func (l *locator) locate(path string) location {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return locate(path)
	}
	folder, base := storage.Split(path)
	if folder != l.folder {
		l.folder, l.location = folder, locate(folder)
	}
	return location{storage.Join(l.location.path, base), info, l.location.lineage}
}

// Holds reports whether path is the output dir or lies below it, once links are followed.
func Holds(dir, path string) bool { return locate(path).within(locate(dir)) }

// location is where a path leads. Two paths can lead to one folder without a link: in another letter case on some
// file systems, or through a second mount.
type location struct {
	path    string        // resolved
	info    fs.FileInfo   // nil if it is missing, or in a bucket
	lineage []fs.FileInfo // the folders that it is, or lies in
}

func locate(path string) location {
	l := location{path: resolved(path)}
	if storage.IsURL(l.path) {
		return l
	}
	l.info, _ = os.Stat(l.path)
	for dir := l.path; dir != "/" && dir != ""; dir, _ = storage.Split(dir) {
		if info, err := os.Stat(dir); err == nil {
			l.lineage = append(l.lineage, info)
		}
	}
	return l
}

// within reports whether l is dir or lies below it.
func (l location) within(dir location) bool {
	if rest, ok := strings.CutPrefix(l.path, strings.TrimSuffix(dir.path, "/")); ok && (rest == "" || rest[0] == '/') {
		return true
	}
	return dir.info != nil && slices.ContainsFunc(l.lineage, func(folder fs.FileInfo) bool { return os.SameFile(folder, dir.info) })
}

func resolved(path string) string {
	if absolute, err := storage.Abs(path); err == nil {
		return storage.Resolve(absolute)
	}
	return path
}
