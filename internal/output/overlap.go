package output

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/storage"
)

// refuseOverlap fails if the output, called name and resolved to dir, holds an input or lies in one.
func refuseOverlap(name, dir string, inputs []string) error {
	output := locate(dir)
	folders := map[string]location{} // a glob can match a great many files, in few folders
	for _, path := range inputs {
		var input location
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			input = locate(path)
		} else {
			folder, base := storage.Split(path)
			if _, known := folders[folder]; !known {
				folders[folder] = locate(folder)
			}
			input = location{storage.Join(folders[folder].path, base), info, folders[folder].lineage}
		}
		switch {
		case input.within(output) && output.within(input):
			return fmt.Errorf("output %s is also an input", name)
		case input.within(output):
			return fmt.Errorf("input %s is inside the output %s", path, name)
		case output.within(input):
			return fmt.Errorf("output %s is inside the input %s", name, path)
		}
	}
	return nil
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
