package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/plan"
)

// maxSearchedBytes is how far into the input a field must first appear.
const maxSearchedBytes = 1 << 30

// fieldSearch looks for fields among objects. Any one object may lack a field, so a misspelt or changed name would
// otherwise be taken for a column of nulls. The search seldom passes the first line.
type fieldSearch struct {
	missing         []string // as cells
	first           string   // the fields of the first object with any, for a message; empty until then
	names           []string // those and the fields within them, for a suggestion
	searched, limit int64    // bytes
}

func newFieldSearch(names []string) *fieldSearch {
	return &fieldSearch{missing: slices.Clone(names), limit: maxSearchedBytes}
}

// note takes in an object, and reports whether every field has now been found.
func (s *fieldSearch) note(object string) bool {
	s.searched += int64(len(object))
	if s.first == "" && strings.Contains(object, `"`) {
		s.noteFirst(object)
	}
	if s.mayAdvance(object) {
		s.missing = slices.DeleteFunc(s.missing, func(name string) bool { return cell.Field(object, name[1:]) != "" })
	}
	return len(s.missing) == 0
}

// mayAdvance is a quick test that line may have a missing field. With an escape, a name may be spelt in any way.
func (s *fieldSearch) mayAdvance(line string) bool {
	return strings.Contains(line, `\`) || slices.ContainsFunc(s.missing, func(name string) bool {
		return strings.Contains(line, name[strings.LastIndexByte(name, '.')+1:])
	})
}

func (s *fieldSearch) goesOn() bool { return len(s.missing) > 0 && s.searched < s.limit }

// read searches lines, and closes them. It calls pulse, which may stop it, for each line.
func (s *fieldSearch) read(lines *format.Lines, pulse func() error) error {
	err := lines.RefusePacked()
	for ; err == nil && s.goesOn(); err = pulse() {
		line, ok := lines.Next()
		if !ok {
			break
		}
		// If a line is not an object, the task that reads it says what is wrong.
		if object := format.TrimJSONLine(line); object != "" && (s.first == "" || s.mayAdvance(object)) && format.CheckObject(object) == nil {
			s.note(object)
		} else {
			s.searched += int64(len(line))
		}
	}
	return cmp.Or(err, lines.Err(), lines.Close())
}

func (s *fieldSearch) noteFirst(object string) {
	var outer []string
	for m := range cell.Members(strings.Clone(object)) {
		outer = append(outer, m.Name[1:])
		if m.Value[0] == '{' {
			for inner := range cell.Members(m.Value) {
				s.names = append(s.names, m.Name[1:]+"."+inner.Name[1:])
			}
		}
	}
	s.first, s.names = format.ListNames(outer), append(outer, s.names...)
}

// startHasField reports whether an object in the first MiB of a file has a field, and whether that has no object at all.
func startHasField(env *flow.Env, f plan.File, name string) (has, blank bool, _ error) {
	s := &fieldSearch{missing: []string{cell.OfText(name)}, limit: 1 << 20}
	err := s.readFiles(env, plan.FileListOf(f))
	return len(s.missing) == 0, s.first == "", err
}

// readFiles searches one file after another.
func (s *fieldSearch) readFiles(env *flow.Env, files plan.FileList) error {
	for i := 0; i < files.Len() && s.goesOn(); i++ {
		if skipped, err := env.Skips(files.At(i)); err != nil {
			return err
		} else if skipped {
			continue
		}
		lines, err := env.Opener().Lines(plan.Whole(files.At(i)))
		if err != nil {
			return err
		}
		if err := s.read(lines, func() error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// checkFields refuses a field, given as a cell, that no object of any file has.
func checkFields(env *flow.Env, files plan.FileList, names []string) error {
	s := newFieldSearch(names)
	if err := s.readFiles(env, files); err != nil || len(s.missing) == 0 || s.first == "" { // the last if there are no rows, or only bad ones
		return err
	}
	advice := s.first + format.Suggest(s.missing[0][1:], s.names, files.At(0).Name)
	if !s.goesOn() {
		return fmt.Errorf(`no object in the first GiB of the input has the field %s"; the first has %s`, s.missing[0], advice)
	}
	return fmt.Errorf(`%s: no object has the field %s"; the first has %s`, files.At(0).Name, s.missing[0], advice)
}

// finishAndWarn is called once the objects of a range that starts its file have been noted. It searches the rest of the
// file's first GiB, and warns of each field that it has not found.
func (s *fieldSearch) finishAndWarn(in *format.Input) error {
	r := in.Range
	if end := min(r.File.Size, maxSearchedBytes); r.End < end {
		lines, err := in.Lines(plan.Range{File: r.File, Start: r.End, End: end})
		if err != nil {
			return err
		}
		if err := s.read(lines, in.Task.Pulse); err != nil {
			return err
		}
	}
	searched := "the file"
	if max(r.File.Size, in.Cursor.Offset) >= maxSearchedBytes {
		searched = "the file's first GiB"
	}
	for i := 0; i < len(s.missing) && s.first != ""; i++ {
		in.WarnOfFile(fmt.Sprintf(`no object in %s has the field %s", which is taken to be empty there`, searched, s.missing[i]))
	}
	return nil
}
