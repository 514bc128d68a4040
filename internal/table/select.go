package table

import (
	"cmp"

	"github.com/thresh/thresh"
)

// Select writes the rows in input order, with the given columns or else with all. A column may be NEW=OLD.
func Select(job *thresh.Job, options Options, columns []string) error {
	in, err := openAlone(job, options)
	if err != nil {
		return err
	}
	t, _, err := in.readChosen(columns, nil)
	if err != nil {
		return err
	}
	return in.write(t)
}

// readChosen reads the chosen columns, or else all, and after them some more. It returns how many the chosen are.
func (in *input) readChosen(chosen, more []string) (t *table, width int, err error) {
	names, newNames := make([]string, len(chosen)), make([]string, len(chosen))
	for i, text := range chosen {
		newNames[i], names[i] = in.cutName(text)
	}
	if len(chosen) == 0 {
		if names, err = in.allColumns(in.passesObjects()); err != nil {
			return nil, 0, err
		}
	}
	if t, err = in.read(append(names, more...)); err != nil {
		return nil, 0, err
	}
	for i, name := range newNames {
		t.columns[i].name = cmp.Or(name, t.columns[i].name)
	}
	if len(chosen) > 0 {
		makeNamesDistinct(t.columns[:len(chosen)], 0, "_2")
	}
	return t, len(names), nil
}
