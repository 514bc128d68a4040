package builtin

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/thresh/thresh"
)

// filterByPatternFiles filters lines by the patterns in the -f files, together with those of the command line.
//
// The files are inputs of the job, and are read once. So all workers match with the same patterns, also ones from a
// pipe, and --resume notices a change.
func (g *grep) filterByPatternFiles(job *thresh.Job, lines thresh.Data[string], given []string) thresh.Data[string] {
	patterns := thresh.Read(job, patternFile{g.matchOptions}, g.patternFiles...)
	filter := thresh.SideInput(patterns, func(read iter.Seq[string]) lineFilter {
		matches, err := g.newMatcher(slices.AppendSeq(slices.Clone(given), read))
		if err != nil { // each pattern is valid, but together they are too large
			return func(*thresh.Task, string, func(string)) error { return err }
		}
		return g.newFilter(matches)
	})
	return thresh.FlatMap(lines, func(t *thresh.Task, line string, emit func(string)) error {
		return filter.Get(t)(t, line, emit)
	}, thresh.Using(filter))
}

// patternFile is the format of a -f file: a pattern on each line. ReadLines would apply --encoding and
// --record-separator, which describe the text to search.
type patternFile struct{ options matchOptions }

// Decode implements thresh.Format.
func (p patternFile) Decode(t *thresh.Task, file io.Reader, emit func(string)) error {
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		pattern := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if err := p.options.check(pattern); err != nil {
			return thresh.BadRecord(fmt.Errorf("the pattern on line %d: %w", number, err)) // a retry would not help
		}
		for _, operator := range p.options.misreadOperators(pattern) {
			t.Count(operator.counter(), 1)
		}
		emit(pattern)
	}
	return nil
}
