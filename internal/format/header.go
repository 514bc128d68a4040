package format

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/plan"
)

// Columns is the file's column names: those of its header without spaces around them, or else numbers from 1.
// A file without rows has none.
func (r *Rows) Columns() []string {
	names := make([]string, len(r.first.Cells))
	for i, cell := range r.first.Cells {
		if names[i] = strings.TrimSpace(cell); r.dialect.NoHeader {
			names[i] = strconv.Itoa(i + 1)
		}
	}
	return names
}

// NumberNameless is for formats in which names must differ. It leaves the first column that has no name as it is, and
// calls the later ones by their number, as in column4. A spreadsheet may end each row with a thousand of them.
func NumberNameless(names []string) []string {
	names = slices.Clone(names)
	for i := slices.Index(names, "") + 1; i < len(names); i++ {
		if names[i] == "" {
			names[i] = "column" + strconv.Itoa(i+1)
		}
	}
	return names
}

// hasPaddedTitle reports whether the header looks like a title that a spreadsheet has padded to the table's width.
func (r *Rows) hasPaddedTitle() bool {
	hasText := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	return !r.dialect.NoHeader && len(r.first.Cells) > 1 && !slices.ContainsFunc(r.first.Cells[1:], hasText)
}

// Header returns the column names of a file.
func (o Opener) Header(f plan.File, d Dialect) ([]string, error) {
	rows, err := o.Rows(plan.Whole(f), d, nil)
	if err != nil {
		return nil, err
	}
	return rows.Columns(), rows.Close()
}

// ColumnsOf returns the column names of the first file that has any or, for a union, those of all in the order that they
// first come. With hive, those of the folders follow.
func ColumnsOf(files plan.FileList, hive, union bool, header func(plan.File) ([]string, error)) ([]string, error) {
	var own, ofFolders []string
	seen := map[string]bool{}
	isOld := func(name string) bool { return seen[looseName(name)] }
	for _, f := range files.All() {
		names, err := header(f)
		if err != nil {
			return nil, err
		}
		own = append(own, slices.DeleteFunc(slices.Clone(names), isOld)...)
		for _, name := range names {
			seen[looseName(name)] = true
		}
		if folders, _ := HiveColumns(f.Name); hive && len(names) > 0 {
			ofFolders = append(ofFolders, slices.DeleteFunc(folders, func(name string) bool { return slices.Contains(ofFolders, name) })...)
		}
		if len(own) > 0 && !union {
			break
		}
	}
	return append(own, slices.DeleteFunc(ofFolders, isOld)...), nil
}

// Find returns where in the file's rows the wanted columns are.
func (r *Rows) Find(wanted []string) ([]int, error) {
	found, err := MatchColumns(r.Columns(), wanted)
	if err != nil {
		return nil, r.HeaderError(fmt.Errorf("%w%s", err, r.advice(err)))
	}
	return found, nil
}

// HeaderError places err at the file's first row.
func (r *Rows) HeaderError(err error) error {
	return dataErrorf("%s: %w", r.place(r.first.Offset), err)
}

// MissingColumnError is a name that no column has.
type MissingColumnError struct {
	Name  string
	Among []string
}

func (e *MissingColumnError) Error() string {
	return fmt.Sprintf("no column %q among %s", e.Name, ListNames(e.Among))
}

// IsMissing reports whether err says that no column has a name, rather than that several have it.
func IsMissing(err error) bool { return errors.As(err, new(*MissingColumnError)) }

// Lacks reports whether no column is found by a name.
func Lacks(names []string, wanted string) bool {
	loose := looseName(wanted)
	return !slices.ContainsFunc(names, func(name string) bool { return looseName(name) == loose })
}

// MatchColumns returns the index in names of each wanted column. A name that is not there as it is may differ in
// letter case and spaces. One that is there several times must be wanted as often, and they are then paired in order.
func MatchColumns(names, wanted []string) ([]int, error) {
	exact, loose := indexesBy(names, strings.TrimSpace), indexesBy(names, looseName)
	uses := indexesBy(wanted, strings.TrimSpace)
	found := make([]int, len(wanted))
	for i, name := range wanted {
		name = strings.TrimSpace(name)
		candidates := exact[name]
		if candidates == nil {
			candidates = loose[looseName(name)]
		}
		switch len(candidates) {
		case 0:
			return nil, &MissingColumnError{name, names}
		case 1:
			found[i] = candidates[0]
		case len(uses[name]):
			found[i] = candidates[slices.Index(uses[name], i)]
		default:
			return nil, fmt.Errorf("%d columns are named %q", len(candidates), name)
		}
	}
	return found, nil
}

func indexesBy(names []string, key func(string) string) map[string][]int {
	indexes := make(map[string][]int, len(names))
	for i, name := range names {
		indexes[key(name)] = append(indexes[key(name)], i)
	}
	return indexes
}

func looseName(name string) string {
	if !utf8.ValidString(name) { // ToLower would make all its stray bytes alike
		return strings.TrimSpace(name)
	}
	return strings.ToLower(strings.Join(strings.Fields(name), ""))
}

// ListNames quotes the first few names, for a message.
func ListNames(names []string) string {
	const most = 20
	list := make([]string, min(len(names), most))
	for i := range list {
		list[i] = fmt.Sprintf("%.60q", names[i])
	}
	if len(names) > most {
		list = append(list, "…")
	}
	return strings.Join(list, ", ")
}

// advice names the likely reasons why a column is missing, or the way to tell apart those with one name.
func (r *Rows) advice(err error) string {
	missing, ok := errors.AsType[*MissingColumnError](err)
	if !ok {
		return "; to go by number, use --no-header, and --skip-rows N for the header and every row above it"
	}
	switch raw, other, near := r.first.Raw, r.otherDelimiter(), Suggest(missing.Name, missing.Among, r.r.File.Name); {
	case strings.HasPrefix(raw, "{"):
		return "; if the file is JSON Lines, use --format jsonl"
	case raw == "[" || strings.HasPrefix(raw, "[{"):
		return "; " + adviceForArray
	case other != "":
		return "; " + other
	case r.dialect.NoHeader:
		return "; without a header, columns go by number; if a title is above the table, use --skip-rows N"
	case strings.Contains(raw, "\x00") || !utf8.ValidString(raw):
		return "; the header is not UTF-8, so name its --encoding"
	case near != "":
		return near
	}
	return "; if a title is above the header, use --skip-rows N; if there is no header, --no-header"
}

// otherDelimiter says so if another of the usual delimiters divides the first row as well as the file's own.
func (r *Rows) otherDelimiter() string {
	var unquoted strings.Builder
	for i, part := range strings.Split(r.first.Raw, `"`) {
		if i%2 == 0 {
			unquoted.WriteString(part)
		}
	}
	for _, other := range []byte("\t;,|") {
		if other != r.parser.delimiter && strings.Count(unquoted.String(), string(other)) >= max(1, r.first.Width-1) {
			return fmt.Sprintf("the cells seem to be divided by %q, not %q: use --delimiter %[1]q", other, r.parser.delimiter)
		}
	}
	return ""
}

// checkFirst refuses a first row that would be misread without a column's being missed.
func (r *Rows) checkFirst() error {
	if r.first.Width > maxColumns {
		return r.HeaderError(fmt.Errorf("the first row has %d cells, and a table may have %d", r.first.Width, maxColumns))
	}
	if raw := r.first.Raw; len(raw) == len("sep=;") && strings.HasPrefix(raw, "sep=") {
		return r.HeaderError(fmt.Errorf("%q is a note for Excel: use --skip-rows 1 --delimiter %q", raw, raw[len(raw)-1]))
	}
	if r.dialect.Delimiter == 0 && (r.dialect.NoHeader || r.first.Width == 1 || r.first.Misquoted > 0) {
		if other := r.otherDelimiter(); other != "" {
			return r.HeaderError(fmt.Errorf("%s, or if they are not, --delimiter %q", other, r.parser.delimiter))
		}
	}
	return nil
}
