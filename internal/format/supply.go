package format

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// HiveNull is the name that a Hive folder has in place of an empty value.
const HiveNull = "__HIVE_DEFAULT_PARTITION__"

// HiveColumns returns those that the folders in a file's name give, such as day=2026-01-01, and their cells.
func HiveColumns(file string) (names, cells []string) {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		name, value, isHive := strings.Cut(folder, "=")
		if name = unescapeFolder(name); !isHive || name == "" {
			continue
		}
		if value == HiveNull {
			value = ""
		}
		if i := slices.Index(names, name); i >= 0 { // the innermost counts
			cells[i] = unescapeFolder(value)
		} else {
			names, cells = append(names, name), append(cells, unescapeFolder(value))
		}
	}
	return names, cells
}

// unescapeFolder takes a name with a stray percent sign as it is.
func unescapeFolder(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// Supply has the cells of those wanted columns that are not read from a file: a folder gives them, or the file lacks them.
type Supply struct {
	wanted []string
	cells  map[int][]string // by the column's place among those: its cell, and then room for a batch of it
	wide   [][]string
}

// NewSupply returns a Supply of no columns.
func NewSupply(wanted []string) *Supply { return &Supply{wanted: wanted, cells: map[int][]string{}} }

// Set supplies the wanted column at the given place.
func (s *Supply) Set(column int, cell string) { s.cells[column] = []string{cell} }

// Has reports whether that one is supplied.
func (s *Supply) Has(column int) bool { return s.cells[column] != nil }

// SetHive supplies the columns that a file's folders give. spell makes a cell of one that is not empty.
func (s *Supply) SetHive(file string, spell func(text string) string) error {
	for i := range s.wanted {
		if err := s.SetFromFolder(i, file, spell); err != nil {
			return dataErrorf("%s: %w", file, err)
		}
	}
	return nil
}

// SetFromFolder is SetHive for one column. It is no error if no folder gives it.
func (s *Supply) SetFromFolder(column int, file string, spell func(text string) string) error {
	names, cells := HiveColumns(file)
	switch found, err := MatchColumns(names, s.wanted[column:column+1]); {
	case IsMissing(err):
	case err != nil:
		return fmt.Errorf("among its folders, %w", err)
	case cells[found[0]] == "":
		s.Set(column, "")
	default:
		s.Set(column, spell(cells[found[0]]))
	}
	return nil
}

// Rest is the wanted columns that are not supplied.
func (s *Supply) Rest() (names []string) {
	for i, name := range s.wanted {
		if !s.Has(i) {
			names = append(names, name)
		}
	}
	return names
}

// Lend calls use while b has all the wanted columns, given those of Rest. Any more that it has stay at the end.
func (s *Supply) Lend(b *Batch, use func(*Batch)) {
	if len(s.cells) == 0 {
		use(b)
		return
	}
	own, rest, adjoins := b.Columns, b.Columns, b.adjoins
	s.wide = s.wide[:0]
	for i := range s.wanted {
		if cells := s.cells[i]; cells == nil {
			s.wide, rest = append(s.wide, rest[0]), rest[1:]
		} else { // it is copied, since use may change it
			s.cells[i] = slices.Grow(cells[:1], b.Len)[:1+b.Len]
			for row := range b.Len {
				s.cells[i][1+row] = cells[0]
			}
			s.wide = append(s.wide, s.cells[i][1:])
		}
	}
	s.wide = append(s.wide, rest...)
	b.Columns, b.adjoins, b.BareOf, b.NoControls = s.wide, nil, 0, false
	use(b)
	b.Columns, b.adjoins = own, adjoins
}

// Suggest follows the refusal of a column that a file lacks. It names --hive or a near name, if either would help.
func Suggest(missing string, names []string, file string) string {
	if folders, _ := HiveColumns(file); slices.Contains(folders, missing) {
		return "; to take it from the folder's name, use --hive"
	}
	nearest, least := "", 1+min(len(missing)/3, 3)
	for _, name := range names {
		if len(name) > 100 || len(missing) > 100 {
			continue
		}
		if distance := editDistance(strings.ToLower(name), strings.ToLower(missing)); distance < least {
			nearest, least = name, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; the nearest is %q", nearest)
}

// SuggestUnion is for a table of several files.
const SuggestUnion = "; if only some files have it, use --union-by-name"

// editDistance is how many bytes must be added, removed or changed to make a into b. A swap of neighbours counts as one.
func editDistance(a, b string) int {
	distances := make([][]int, len(a)+1)
	for i := range distances {
		distances[i] = make([]int, len(b)+1)
		for j := range distances[i] {
			d := max(i, j)
			if i > 0 && j > 0 {
				if d = distances[i-1][j-1]; a[i-1] != b[j-1] {
					d = 1 + min(d, distances[i-1][j], distances[i][j-1])
				}
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d = min(d, distances[i-2][j-2]+1)
			}
			distances[i][j] = d
		}
	}
	return distances[len(a)][len(b)]
}
