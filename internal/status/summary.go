package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/report"
)

// mostCounters keeps the summary on one screen. The report has them all.
const mostCounters = 20

// summary describes a job that succeeded. It leaves out what did not happen.
func summary(job snapshot.Job, colours palette) string {
	var out strings.Builder
	totals := job.Totals
	fmt.Fprintf(&out, "%s in %s: %s in (%s), %s out (%s)\n", colours.good("Done"), precisely(job.Elapsed),
		count(totals.RecordsIn, "record", "records"), storedSize(totals.BytesIn, totals.CompressedIn),
		humanize.Comma(totals.RecordsOut), storedSize(totals.StoredOut, totals.CompressedOut))

	var events []string
	note := func(n int64, text string) {
		if n > 0 {
			events = append(events, text)
		}
	}
	note(int64(job.Round), count(int64(job.Round), "round", "rounds"))
	note(totals.ShuffledBytes, size(totals.ShuffledBytes)+" shuffled")
	note(totals.SpilledBytes, size(totals.SpilledBytes)+" spilled")
	note(int64(job.Retries), count(int64(job.Retries), "retry", "retries"))
	note(int64(job.Backups), count(int64(job.Backups), "backup", "backups"))
	note(totals.Rejected, colours.warning(count(totals.Rejected, "bad record", "bad records")+" skipped"))
	note(totals.RejectedFiles, colours.warning(count(totals.RejectedFiles, "damaged file", "damaged files")+" skipped"))
	note(totals.EmptyRows, count(totals.EmptyRows, "empty row", "empty rows")+" skipped")
	if len(events) > 0 {
		fmt.Fprintf(&out, "  %s\n", list(events...))
	}

	names := slices.Sorted(maps.Keys(job.Counters))
	for _, name := range names[:min(len(names), mostCounters)] {
		fmt.Fprintf(&out, "  %s: %s\n", printable.Line(name), humanize.Comma(job.Counters[name]))
	}
	if more := int64(len(names) - mostCounters); more > 0 {
		fmt.Fprintf(&out, "  and %s, which --report lists\n", count(more, "more counter", "more counters"))
	}

	for _, stage := range job.Stages {
		if report.Skewed(stage) {
			describeSkew(&out, stage, colours)
		}
	}
	return out.String()
}

// storedSize is that of some files, of which so much is compressed.
func storedSize(all, compressed int64) string {
	switch compressed {
	case 0:
		return size(all)
	case all:
		return size(all) + " compressed"
	}
	return size(all) + ", of which " + size(compressed) + " compressed"
}

func describeSkew(out *strings.Builder, stage snapshot.Stage, colours palette) {
	largest := stage.Largest
	others, _ := report.MeanOfOthers(stage)
	fmt.Fprintf(out, "%s in %s: partition %d read %s, the rest %s on average\n", colours.warning("Skew"),
		stage.Name, largest.Index, size(largest.Bytes), size(others))
	for _, hot := range report.HotKeys(stage) {
		fmt.Fprintf(out, "  key %s: %s\n", printable.Quote(hot.Key), count(hot.Records, "record", "records"))
	}
}
