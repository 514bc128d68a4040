package table

import (
	"slices"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// open opens both tables, and shares the filter out between them: it works on their rows before they are paired.
//
// A let or a condition is the left's if that has all its columns, and otherwise the right's. Both have a condition on
// the key alone, and a let that is the key. A sample is of the left, since one of both would leave few pairs.
func (j *joining) open(job *thresh.Job, options Options) (err error) {
	l, r, filter := j.left, j.right, options.Filter
	options.Filter = Filter{}
	if l.in, err = open(job, options, []string{l.Input}); err != nil {
		return err
	}
	if r.in, err = open(job, options, []string{r.Input}); err != nil {
		return err
	}
	l.in.Sample, l.in.Seed = filter.Sample, filter.Seed
	if l.in.files.Len() > 0 {
		r.in.To = l.in.target().Format
	}

	for _, let := range filter.Lets {
		inLeft, inRight, err := j.sidesOf("--let "+let.Name, let.Columns())
		if err != nil {
			return err
		}
		if inLeft {
			l.in.Lets = append(l.in.Lets, let)
		}
		if inRight {
			r.in.Lets = append(r.in.Lets, let)
		}
		if inLeft && inRight {
			r.in.hidden = append(r.in.hidden, let.Name)
		}
	}
	for _, condition := range filter.Conditions {
		inLeft, inRight, err := j.sidesOf("--where", condition.Columns())
		if err != nil {
			return err
		}
		if inLeft {
			l.in.Conditions = append(l.in.Conditions, condition)
		}
		isOther := func(name string) bool { return format.Lacks(r.On, name) || format.Lacks(l.On, name) }
		columns := condition.Columns()
		onKey := columns != nil && !slices.ContainsFunc(columns, isOther)
		if inRight && (!inLeft || onKey && (j.kind == Outer || j.spellKeysAlike(columns))) {
			r.in.Conditions = append(r.in.Conditions, condition)
		}
	}
	return nil
}

// sidesOf says which tables have all of some columns. Where neither has one, reading the left will say so.
func (j *joining) sidesOf(flag string, columns []string) (inLeft, inRight bool, _ error) {
	var onlyLeft, onlyRight, nowhere string
	for _, name := range columns {
		left, right := j.left.in.has(name), j.right.in.has(name)
		if !left { // the wrong table would give a wrong result, so this is worth a longer look
			left = j.left.in.hasAnywhere(name)
			right = right || !left && j.right.in.hasAnywhere(name)
		}
		switch {
		case left && !right:
			onlyLeft = name
		case right && !left:
			onlyRight = name
		case !left:
			nowhere = name
		}
	}
	if onlyLeft != "" && onlyRight != "" {
		return false, false, plan.Usagef("%s works on each table before the join, but %q is in LEFT and %q in RIGHT; "+
			"write the join with -o, and give that to thresh select", flag, onlyLeft, onlyRight)
	}
	return onlyRight == "", onlyRight != "" || onlyLeft == "" && nowhere == "", nil
}
