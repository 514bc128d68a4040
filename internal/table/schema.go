package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table/expr"
)

// This file finds out what columns an input has, while the job is being built.

// maxFooters is how many files' footers are worth reading only to learn whether a column can be null.
const maxFooters = 100

// readableFiles is those that will be read or, if there are none, all. So a result without rows still has columns.
func (in *input) readableFiles() plan.FileList {
	if files := in.filesIn(anyFormat); files.Len() > 0 {
		return files
	}
	return in.files
}

// footerOf returns nil for a file that --skip-bad-files leaves out.
func (in *input) footerOf(f plan.File) (footer *parquet.Footer, err error) {
	if in.firstFooter != nil && in.firstPath == f.Path {
		return in.firstFooter, nil
	}
	if skipped, err := env(in.job).Skips(f); err != nil || skipped {
		return nil, err
	}
	if footer, err = parquet.OpenFooter(env(in.job).Opener(), f); in.firstFooter == nil && err == nil {
		in.firstFooter, in.firstPath = footer, f.Path
	}
	return footer, err
}

// headerOf returns the columns of a file, or none if it is JSON Lines.
func (in *input) headerOf(f plan.File) (names []string, _ error) {
	switch in.formatOf(f) {
	case plan.Parquet:
		footer, err := in.footerOf(f)
		for i := 0; footer != nil && i < len(footer.Fields); i++ {
			names = append(names, footer.Fields[i].Name)
		}
		return names, err
	case plan.CSV:
		if skipped, err := env(in.job).Skips(f); err != nil || skipped {
			return nil, err
		}
		return env(in.job).Opener().Header(f, in.dialectOf(f))
	}
	return nil, nil
}

// fileHas reports whether a file has a column, and whether it has none at all, as an empty or a skipped file has. Of JSON
// Lines, it looks only at the start.
func (in *input) fileHas(f plan.File, name string) (has, blank bool, _ error) {
	if folders, _ := format.HiveColumns(f.Name); in.Hive && !format.Lacks(folders, name) {
		return true, false, nil
	}
	switch in.formatOf(f) {
	case plan.JSONLines:
		return startHasField(env(in.job), f, name)
	case plan.Parquet:
		footer, err := in.footerOf(f)
		if footer == nil {
			return false, true, err
		}
		_, err = parquet.Find(footer.Fields, name)
		return !format.IsMissing(err), len(footer.Fields) == 0, nil
	}
	names, err := in.headerOf(f)
	return !format.Lacks(names, name), len(names) == 0, err
}

// has reports whether the table has a column. It is for telling apart what the user may mean; reading will check.
func (in *input) has(name string) bool {
	if in.letOf(name, len(in.Lets)) >= 0 {
		return true
	}
	for _, f := range in.readableFiles().All() {
		if has, blank, err := in.fileHas(f, name); has || err != nil || !in.UnionByName && !blank {
			return has
		}
	}
	return false
}

// hasAnywhere is has for the fields of JSON Lines, and looks as far as reading would.
func (in *input) hasAnywhere(name string) bool {
	s := newFieldSearch([]string{cell.OfText(name)})
	return s.readFiles(env(in.job), in.filesIn(plan.JSONLines)) == nil && len(s.missing) == 0
}

// cutName splits NAME=COLUMN. The name is empty if there is none, or if a column has all of text as its name.
func (in *input) cutName(text string) (name, column string) {
	name, column, _ = strings.Cut(text, "=")
	if name == "" || column == "" || in.has(text) {
		return "", text
	}
	return name, column
}

// allColumns returns the names of all that the table has. If the objects of JSON Lines can pass through as they are,
// that is otherMembers, which then leaves out the given fields. Otherwise their fields are found in a round of its own.
func (in *input) allColumns(passesObjects bool, omitted ...string) (names []string, err error) {
	readable := in.readableFiles()
	objects := readable.Filter(func(i int) bool { return in.formatOf(readable.At(i)) == plan.JSONLines })
	fields := []string{otherMembers}
	if passesObjects = passesObjects && in.format == plan.JSONLines; !passesObjects && objects.Len() > 0 {
		if fields, err = in.discoverFields(); err != nil {
			return nil, err
		}
	}
	names, err = format.ColumnsOf(readable, in.Hive, in.UnionByName, func(f plan.File) ([]string, error) {
		if in.formatOf(f) == plan.JSONLines {
			return slices.DeleteFunc(slices.Clone(fields), func(name string) bool { return name == otherMembers && !passesObjects }), nil
		}
		return in.headerOf(f)
	})
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(fields) && !passesObjects && objects.Len() > 0; i++ {
		if !slices.Contains(names, fields[i]) && format.Lacks(names, fields[i]) {
			return nil, fmt.Errorf("%s: %w", objects.At(0).Name, format.ExtraColumnError(fields[i], names))
		}
	}
	in.stored = slices.Clone(names)
	for _, let := range in.Lets {
		if !slices.Contains(in.hidden, let.Name) {
			number(&names, let.Name)
		}
	}
	in.omitted = slices.Concat(names, omitted)
	in.verbatim = slices.Equal(in.omitted, []string{otherMembers})
	return names, nil
}

// passesObjects reports whether a result can be written without knowing which fields its objects have.
func (in *input) passesObjects() bool {
	return in.format == plan.JSONLines && in.target().Format == plan.JSONLines && in.Types == nil && in.PartitionBy == nil
}

// checkPresent refuses a column that is nowhere, where reading would take it to be empty.
func (in *input) checkPresent(names []string) error {
	objects, files := in.filesIn(plan.JSONLines), in.filesIn(anyFormat)
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == otherMembers || slices.Contains(in.stored, name) })
	var among []string
	for _, f := range files.All() {
		isObjects := in.formatOf(f) == plan.JSONLines
		if folders, _ := format.HiveColumns(f.Name); in.Hive {
			missing = slices.DeleteFunc(missing, func(name string) bool { return !format.Lacks(folders, name) })
		}
		if len(missing) == 0 || isObjects || !in.UnionByName {
			continue
		}
		header, err := in.headerOf(f)
		if err != nil {
			return err
		}
		for _, name := range header {
			number(&among, name)
		}
		missing = slices.DeleteFunc(missing, func(name string) bool {
			has, _, _ := in.fileHas(f, name) // the header could be read
			return has
		})
	}
	switch {
	case len(missing) > 0 && objects.Len() > 0:
		return checkFields(env(in.job), objects, cell.OfTexts(missing))
	case len(missing) > 0 && among != nil:
		return fmt.Errorf("no file has the column %q; they have %s%s", missing[0], format.ListNames(among), format.Suggest(missing[0], among, files.At(0).Name))
	}
	return nil
}

// describe returns what is known of the stored columns with the given names.
func (in *input) describe(names []string) ([]column, error) {
	columns, files := make([]column, len(names)), in.readableFiles()
	folders, _ := format.HiveColumns(in.first().Name)
	for i, name := range names {
		columns[i] = column{name: name, spelt: in.spelt(), untyped: !in.spelt() || in.Hive && !format.Lacks(folders, name), notation: in.notation()}
	}
	if in.format != plan.Parquet {
		return columns, nil
	}
	readsAll := in.UnionByName || in.target().Format == plan.Parquet && files.Len() <= maxFooters
	settled, nullable := make([]bool, len(names)), make([]bool, len(names))
	for _, f := range files.All() {
		footer, err := in.footerOf(f)
		if err != nil {
			return nil, err
		} else if footer == nil {
			continue
		}
		for i := range columns {
			found, missing := parquet.Find(footer.Fields, names[i])
			nullable[i] = nullable[i] || missing != nil || found.IsNullable() || found.Name != names[i] || in.Null != nil || !readsAll
			if c := &columns[i]; missing == nil && found.Path == "" && (!c.untyped || found.Kind == parquet.String) && !settled[i] {
				c.untyped = false // a file may have a folder's column too, and say that it is text
				settled[i] = c.take(found.Field, in.UnionByName)
			}
		}
		if !readsAll {
			break
		}
	}
	for i := range columns {
		if nullable[i] {
			columns[i] = columns[i].nullable()
		}
	}
	return columns, nil
}

// take notes the type that one more file has for c. If types may differ and do, it leaves c's to be inferred from its
// cells, and reports that no further file matters.
func (c *column) take(field *parquet.Field, mayDiffer bool) (settled bool) {
	if c.field == nil || c.field.Kind == parquet.Null {
		c.field = field
	} else if mayDiffer && field.Kind != parquet.Null && c.field.String() != field.String() {
		c.field, c.untyped = nil, c.field.Kind.IsTime() && field.Kind.IsTime()
		return true
	}
	return false
}

// checkType refuses a file whose type for a column is not the one that it is to be written as.
func checkType(c column, found parquet.Place) error {
	if c.field == nil || found.Path != "" || found.Kind == parquet.Null || c.field.String() == found.String() {
		return nil
	}
	return fmt.Errorf("column %q is %s, but %s in the first file; to find a type that holds both, use --union-by-name", c.name, found.Field, c.field)
}

// describeLet returns what is known of a computed column, given those that it may use.
func (in *input) describeLet(let Let, describe func(name string) column) column {
	c := column{name: let.Name, spelt: in.spelt(), notation: in.notation()}
	switch name, isColumn := let.Column(); {
	case isColumn:
		c = describe(name)
		c.name = let.Name
	case let.IsDate():
		c.field = parquet.DateType.Field()
	case let.Kind == expr.Number:
		c.computed = true
		if slices.ContainsFunc(let.Columns(), func(name string) bool { return describe(name).is(parquet.Float) }) {
			c.field = parquet.DoubleType.Field()
		}
	case let.Kind == expr.Boolean:
		c.field = parquet.BoolType.Field()
	default:
		c.untyped = !c.spelt
	}
	return c
}
