package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/thresh/thresh/internal/plan"
)

const globCharacters = `*?[{\`

// expandGlob returns the files that match, and the files in the folders that match.
func expandGlob(ctx context.Context, fsys Reader, input string, own []string) (plan.FileList, error) {
	base, pattern := splitGlob(ctx, fsys, input)
	if slices.Contains(schemes, base) {
		return plan.FileList{}, fmt.Errorf("%s: a bucket's name cannot be a pattern", input)
	}
	g, ok := parseGlob(pattern)
	if !ok {
		return plan.FileList{}, fmt.Errorf("%s: no such file, and not a valid pattern", input)
	}
	dir, err := Abs(cmp.Or(base, "."))
	if err != nil {
		return plan.FileList{}, err
	}
	literal := pattern[:max(strings.IndexAny(pattern, globCharacters), 0)]
	files, outputs, err := listVisible(ctx, fsys, dir, Filter{Prefix: literal, Keep: g.keep})
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return plan.FileList{}, err
	}

	// An unfinished output matters only if the glob would take it in, or has taken some of it.
	outputs = slices.DeleteFunc(outputs, func(output string) bool {
		name, below := strings.CutPrefix(output, Join(dir, ""))
		holds := func(file plan.File) bool { return strings.HasPrefix(file.Path, output+"/") }
		isOwn := func(own string) bool {
			path, err := Abs(own)
			return err == nil && Resolve(path) == Resolve(output)
		}
		wanted := below && g.covers(name) && !slices.ContainsFunc(own, isOwn)
		return !wanted && !files.Contains(holds)
	})
	if err := refuseUnfinished(ctx, fsys, input, outputs); err != nil {
		return plan.FileList{}, err
	}
	if files.Len() == 0 || IsURL(dir) {
		if err := refuseIfStarted(ctx, fsys, input, dir); err != nil {
			return plan.FileList{}, err
		}
	}
	if files.Len() == 0 {
		return plan.FileList{}, fmt.Errorf("%s: no file matches", input)
	}
	return nameFrom(base, files), nil
}

// splitGlob cuts a glob into the folder that it starts from, with its final slash, and the pattern below that.
// A local folder that exists is taken literally, whatever its name.
func splitGlob(ctx context.Context, fsys Reader, input string) (base, pattern string) {
	cut := strings.LastIndexByte(input[:strings.IndexAny(input, globCharacters)], '/') + 1
	for !IsURL(input) {
		next := strings.IndexByte(input[cut:], '/')
		if next < 0 {
			break
		}
		if _, err := fsys.Stat(ctx, input[:cut+next+1]); !errors.Is(err, syscall.EISDIR) {
			break
		}
		cut += next + 1
	}
	return input[:cut], input[cut:]
}

// glob is a pattern cut at its slashes, so that a walk can tell which folders to stay out of. It has one list of
// elements for each choice in braces. A last element that is empty stands for a final slash.
type glob [][]string

func parseGlob(pattern string) (glob, bool) {
	var g glob
	for _, choice := range expandBraces(pattern) {
		elements := slices.DeleteFunc(strings.Split(choice, "/"), func(e string) bool { return e == "" || e == "." })
		if slices.ContainsFunc(elements, func(e string) bool { return e == ".." || !doublestar.ValidatePattern(e) }) {
			return nil, false
		}
		if strings.HasSuffix(choice, "/") {
			elements = append(elements, "")
		}
		g = append(g, elements)
	}
	return g, true
}

// slashInBraces matches a choice between paths, which cannot be cut into elements as it stands.
var slashInBraces = regexp.MustCompile(`\{[^{}]*/[^{}]*\}`)

func expandBraces(pattern string) (patterns []string) {
	at := slashInBraces.FindStringIndex(pattern)
	if at == nil {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(pattern[at[0]+1:at[1]-1], ",") {
		patterns = append(patterns, expandBraces(pattern[:at[0]]+choice+pattern[at[1]:])...)
	}
	return patterns
}

func (g glob) keep(name string, isFolder bool) bool { return g.match(name, isFolder, isFolder) }

// covers reports whether the glob matches a folder, or one above it.
func (g glob) covers(folder string) bool { return g.match(folder, true, false) }

func (g glob) match(name string, isFolder, partly bool) bool {
	path := strings.Split(name, "/")
	return slices.ContainsFunc(g, func(pattern []string) bool { return match(pattern, path, isFolder, partly) })
}

// match reports whether pattern matches path or a folder above it. If partly is set, the path may also end first.
func match(pattern, path []string, isFolder, partly bool) bool {
	switch {
	case len(pattern) == 0:
		return !slices.ContainsFunc(path, IsHidden)
	case pattern[0] == "":
		return (isFolder || len(path) > 0) && match(nil, path, isFolder, partly)
	case len(path) == 0:
		return partly
	case pattern[0] == "**":
		return match(pattern[1:], path, isFolder, partly) || !IsHidden(path[0]) && match(pattern, path[1:], isFolder, partly)
	case IsHidden(path[0]) && !IsHidden(pattern[0]): // as in a shell, a hidden name must be asked for
		return false
	default:
		return doublestar.MatchUnvalidated(pattern[0], path[0]) && match(pattern[1:], path[1:], isFolder, partly)
	}
}
