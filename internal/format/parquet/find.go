package parquet

import (
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/format/cell"
)

// Place is where a column is in a file: a field, or a path within the JSON of one.
type Place struct {
	*Field
	Path string // spelt as in a cell
}

// Find looks for a column among some fields. A name such as req.url is of a nested one, unless a field has it whole.
func Find(fields []*Field, name string) (found Place, _ error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '.') {
		places, err := format.MatchColumns(names[:len(fields)], []string{name[:end]})
		if format.IsMissing(err) {
			continue
		} else if err != nil {
			return found, err
		}
		switch field, rest := fields[places[0]], name[min(end+1, len(name)):]; {
		case end == len(name):
			return Place{Field: field}, nil
		case field.Fields() != nil:
			if found, err = Find(field.Fields(), rest); !format.IsMissing(err) {
				return found, err
			}
			for _, inner := range field.Fields() {
				names = append(names, field.Name+"."+inner.Name)
			}
		case field.Kind == JSON || field.IsMap():
			return Place{field, cell.OfText(rest)[1:]}, nil
		}
	}
	return found, &format.MissingColumnError{Name: name, Among: names}
}
