package table

import (
	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/table/similar"
)

// This file is --removed: the list of the documents that DedupNear drops.

// A place is where a document is. It has the fields that a rejected record has for that.
type place struct {
	File   string `json:"file"`
	Line   int64  `json:"line,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Row    int64  `json:"row,omitempty"`
}

// listed is one line of the list.
type listed struct {
	Removed place `json:"removed"`
	Kept    place `json:"kept"`
}

// A lineOf is the number of a document's line, or zero if that is not known.
type lineOf = thresh.Pair[similar.ID, int64]

// nameOutputs must come before the first round. It names -o first, since the first output gets the rejected records.
func (c *corpus) nameOutputs() error {
	b, out := opaque.Unwrap(c.job), c.job.Output()
	if c.Removed != "" && out != "" && (output.Holds(out, c.Removed) || output.Holds(c.Removed, out)) {
		return plan.Usagef("--removed needs a folder of its own, neither inside the output %s nor around it", out)
	}
	b.NameOutput(out)
	b.NameOutput(c.Removed)
	return nil
}

// keepLines notes where the documents are, if they are to be listed.
func (c *corpus) keepLines(texts *table) (lines thresh.Data[lineOf]) {
	if c.Removed == "" {
		return lines
	}
	return thresh.Keep(public(flow.Transform(texts.rows, func(t *flow.Task, send func(lineOf)) func(*format.Batch) {
		return func(b *format.Batch) {
			for row := range b.Len {
				send(lineOf{Key: c.idOf(t.Attempt, b, row), Value: b.Line(row)})
			}
		}
	})))
}

// writeRemoved lists each removed document with its survivor, in input order.
func (c *corpus) writeRemoved(stars thresh.Data[similar.Link], lines thresh.Data[lineOf]) {
	if c.Removed == "" {
		return
	}
	bySurvivor := thresh.Map(thresh.Join(stars, lines), func(_ *thresh.Task, r thresh.Pair[similar.ID, thresh.Joined[similar.ID, int64]], emit func(similar.ID, lineOf)) error {
		emit(r.Value.Left, lineOf{Key: r.Key, Value: r.Value.Right})
		return nil
	})
	type both = thresh.Pair[similar.ID, thresh.Joined[lineOf, int64]]
	inOrder := thresh.Sort(thresh.Join(bySurvivor, lines), func(r both) similar.ID { return r.Value.Left.Key })
	entries := flow.Convert(opaque.Unwrap(inOrder), func(r both) listed {
		return listed{Removed: c.placeOf(r.Value.Left), Kept: c.placeOf(lineOf{Key: r.Key, Value: r.Value.Right})}
	})
	thresh.WriteJSON(public(entries), c.Removed)
}

func (c *corpus) placeOf(line lineOf) place {
	f, offset := c.files.At(int(line.Key>>c.offsetBits)), int64(line.Key&(1<<c.offsetBits-1))
	if c.formatOf(f) == plan.Parquet {
		return place{File: f.Name, Row: offset + 1}
	}
	return place{File: f.Name, Line: line.Value, Offset: &offset}
}
