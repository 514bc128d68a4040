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

// compiledPatterns is what newMatcher returned.
type compiledPatterns struct {
	matches matcher
	err     error
}

// loadPatterns joins the patterns in grep's -f files to those of the command line.
//
// The files are inputs of the job, and are read once. So all workers match with the same patterns, also ones from a
// pipe, and --resume notices a change.
func loadPatterns(job *thresh.Job, options matchOptions, given, files []string) thresh.Side[compiledPatterns] {
	return thresh.SideInput(thresh.Read(job, patternFile{options}, files...), func(read iter.Seq[string]) compiledPatterns {
		matches, err := options.newMatcher(slices.AppendSeq(slices.Clone(given), read))
		return compiledPatterns{matches, err}
	})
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
