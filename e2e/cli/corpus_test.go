package cli

import (
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestSummaryOfNearDuplicates(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("in.csv", "id,text\n1,one\n2,One\n\n3,two\n4,ONE\n5,\n6,two.\n7,three\n")
	s.Bash("gzip -k in.csv").OK()
	for input, size := range map[string]string{"in.csv": "(51 B)", "in.csv.gz": "B compressed)"} {
		result := s.Thresh("dedup", "--near", "text", "--workers", "2", input)
		result.Prints("id,text\n1,one\n3,two\n5,\n7,three\n")
		for _, want := range []string{
			": 7 records in (", size + ", 4 out", ", 1 empty row skipped",
			"clusters: 2\n  documents kept: 4\n  documents removed: 3\n  documents without words: 1\n  largest cluster: 3\n",
		} {
			if !strings.Contains(result.Stderr, want) {
				t.Errorf("%q is not in\n%s", want, result.Stderr)
			}
		}
	}
}
