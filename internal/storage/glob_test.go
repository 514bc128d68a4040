package storage

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// FuzzGlob requires that a walk is never kept out of a folder that holds a match.
func FuzzGlob(f *testing.F) {
	f.Add("{a/b,c}/**/*.g[xz]", "c/d/e/f.gz")
	f.Add(`\*?/./`, "*a/_b")
	f.Fuzz(func(t *testing.T, pattern, file string) {
		if len(pattern)+len(file) > 100 || slices.ContainsFunc(strings.Split(file, "/"), func(e string) bool { return e == "" || e == "." || e == ".." }) {
			return
		}
		g, ok := parseGlob(pattern)
		if !ok || !g.keep(file, false) {
			return
		}
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			if !g.keep(folder, true) {
				t.Errorf("%q matches %q, but stays out of %q", pattern, file, folder)
			}
		}
	})
}
