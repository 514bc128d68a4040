package builtin

import (
	"iter"
	"strconv"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
)

// fileCount is a task's count of lines in a file or, with no lines, a note that the file is among the inputs.
type fileCount struct {
	File  string
	Lines int64
}

// announcedLines reads lines, with one more record at the start of each file. Without it, an empty file would go unseen.
type announcedLines struct{ format.LineSource }

func (s announcedLines) Read(in *format.Input, emit func(string)) error {
	if in.Range.Start == 0 {
		emit("")
	}
	return s.LineSource.Read(in, emit)
}

func readAnnouncedLines(job *thresh.Job, inputs []string) thresh.Data[string] {
	return opaque.Wrap[thresh.Data[string]](flow.Read[string](opaque.Unwrap(job), announcedLines{}, inputs))
}

// isAnnouncement reports whether the current record is the one that announcedLines adds.
func isAnnouncement(t *thresh.Task) bool { return t.Offset() == format.NoOffset }

// countByFile is grep -c: for each input file, in order, how many of the lines came from it.
func countByFile(lines thresh.Data[string], inputs []string, names fileNames) thresh.Data[string] {
	counts := thresh.MapSplit(lines, countInSplit)

	// Under one key, the counts stay in input order.
	keyed := thresh.Map(counts, func(_ *thresh.Task, count fileCount, emit func(bool, fileCount)) error {
		emit(true, count)
		return nil
	})
	return thresh.Reduce(keyed, func(_ *thresh.Task, _ bool, counts *thresh.Values[fileCount], emit func(string)) error {
		var files []string
		totals, timesListed := map[string]int64{}, map[string]int64{}
		for count := range counts.All() {
			if totals[count.File] += count.Lines; count.Lines == 0 {
				files = append(files, count.File)
				timesListed[count.File]++
			}
		}
		// Like grep, name the files unless there is just one, which the user named and so knows.
		named := names == withNames || names == usualNames && (len(inputs) > 1 || len(files) != 1 || files[0] != inputs[0])
		for _, file := range files {
			line := strconv.FormatInt(totals[file]/timesListed[file], 10) // a file that is listed twice was read twice
			if named {
				line = file + ":" + line
			}
			emit(line)
		}
		return nil
	}, thresh.Partitions(1))
}

func countInSplit(t *thresh.Task, lines iter.Seq[string], emit func(fileCount)) error {
	var count fileCount
	flush := func() {
		if count.Lines > 0 {
			emit(count)
		}
	}
	for range lines {
		if t.File() != count.File {
			flush()
			count = fileCount{File: t.File()}
		}
		if isAnnouncement(t) {
			emit(fileCount{File: t.File()})
		} else {
			count.Lines++
		}
	}
	flush()
	return nil
}
