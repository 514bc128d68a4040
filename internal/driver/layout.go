package driver

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

const (
	// maxTasks is far more than a job needs, and about what a coordinator can keep track of.
	maxTasks = 10_000_000
	// noteUncutFrom is the size of a file that is worth a note if only one task can read it.
	noteUncutFrom = 4 << 20
	// partsPerTask is how many parts of a given size a task should have the input for.
	partsPerTask = 4
)

// layOut cuts the input of the round at hand into splits, and settles how many tasks and partitions there are. A
// resumed job comes to the same as before, since it goes by the journal's header.
func (j *job) layOut(ctx context.Context) error {
	p := &plan.Plan{Graph: j.build.Program.Graph}
	j.plan, p.Resumable = p, j.state.path != ""
	files, sourceText := make([]plan.FileList, len(p.Sources)), make([]int64, len(p.Sources))
	var stored, text int64 // the size of all input, and that of its records
	count := 0
	for i, source := range p.Sources {
		var err error
		if files[i], err = j.filesOf(ctx, source); err != nil {
			return err
		}
		sourceText[i] = recordBytes(source, files[i])
		text += sourceText[i]
		for _, file := range files[i].All() {
			stored += file.Size
			count++
		}
	}
	header := &j.state.header
	usualSize := plan.DefaultSplitSize(stored, count, header.Slots)
	if j.Splitter != nil {
		usualSize = j.Splitter.DefaultSize(stored)
	} else if only, combines := j.onlyShufflesInput(); only {
		usualSize = plan.ShuffledSplitSize(stored, count, header.Slots, combines)
	}
	for _, sink := range p.Sinks {
		if enough := enoughForParts(sink); enough > 0 && p.Stages[sink.Writers[0].Stage].Source != plan.None {
			usualSize = max(usualSize, enough)
		}
	}
	p.SplitSize = cmp.Or(header.SplitSize, usualSize)

	splits := make([]plan.SplitList, len(p.Sources))
	for i, source := range p.Sources {
		var err error
		if splits[i], err = j.cut(ctx, files[i], source, p.SplitSize); err != nil {
			return err
		}
	}
	p.Partitions = j.partitions(&p.Graph, usualPartitions(&p.Graph, text))
	p.Tasks, p.Splits = make([]int, len(p.Stages)), make([]plan.SplitList, len(p.Stages))
	for i, stage := range p.Stages {
		if stage.Source == plan.None {
			p.Tasks[i] = j.shuffleTasks(stage)
		} else if source := p.Sources[stage.Source]; source.IsSlice() {
			p.Tasks[i] = j.sliceTasks(stage, source.Slice)
		} else {
			p.Splits[i] = j.stageSplits(stage, splits[stage.Source])
			p.Tasks[i] = p.Splits[i].Len()
		}
	}
	for sink := range p.Sinks {
		p.Staging = append(p.Staging, j.staging(sink))
	}
	if j.warnOfScratchInMemory(); j.Replay == nil {
		j.addMerges(sourceText, text)
	}
	return nil
}

// onlyShufflesInput reports whether the stages that read input write nothing but keyed shuffles, and whether all combine.
func (j *job) onlyShufflesInput() (only, combines bool) {
	only, combines = true, true
	for i, stage := range j.plan.Stages {
		if stage.Kind == plan.Map && stage.Source != plan.None {
			only = only && len(stage.ToSinks) == 0 && !j.forwards(stage)
			combines = combines && !slices.ContainsFunc(j.build.Program.Code[i].Shuffles, func(edge *task.ShuffleEdge) bool { return !edge.Combined })
		}
	}
	return only, combines
}

func (j *job) forwards(stage plan.Stage) bool {
	return slices.ContainsFunc(stage.ToShuffles, func(shuffle int) bool { return j.plan.Shuffles[shuffle].Routing == plan.Forward })
}

// addMerges adds a merge after each stage whose segments would be small. It takes a stage's output to be as large as its
// source, or else as all of the input.
func (j *job) addMerges(sourceText []int64, text int64) {
	p, header := j.plan, &j.state.header
	for i, stage := range slices.Backward(p.Stages) {
		bytes := text
		if stage.Source != plan.None {
			bytes = sourceText[stage.Source]
		}
		if stage.Kind != plan.Map && stage.Kind != plan.Reduce || len(stage.ToShuffles) == 0 || j.forwards(stage) {
			continue
		}
		if tasks := plan.MergeTasks(p.Tasks[i], p.PartitionsOf(i), bytes, header.Slots, header.BeganShared); tasks > 0 {
			p.Merged = slices.Insert(p.Merged, 0, i)
			p.Tasks, p.Splits = slices.Insert(p.Tasks, i+1, tasks), slices.Insert(p.Splits, i+1, plan.SplitList{})
		}
	}
	p.Graph = p.WithMerges(p.Merged)
}

func (j *job) filesOf(ctx context.Context, source plan.Source) (plan.FileList, error) {
	if source.Kept != 0 {
		return j.past.kept[source.Kept].files(), nil
	}
	files, err := j.inputs.Files(ctx, source.Inputs)
	j.warnOfBookkeeping(files)
	return files, err
}

// recordBytes is about the size of a source's records. It does not depend on how the job is run.
func recordBytes(source plan.Source, files plan.FileList) int64 {
	bytes := source.Slice.Bytes
	for _, file := range files.All() {
		if source.Kept != 0 {
			bytes += format.KeptBytes(file.Size)
		} else {
			bytes += task.TextSize(plan.Whole(file))
		}
	}
	return bytes
}

// noteOnce logs what would otherwise be said again in every round.
func (j *job) noteOnce(level slog.Level, message string) {
	if !j.noted[message] {
		j.noted[message] = true
		j.Logger.Log(context.Background(), level, message)
	}
}

func (j *job) partitions(graph *plan.Graph, byDefault int) []int {
	var byShuffle []int
	for _, shuffle := range graph.Shuffles {
		byShuffle = append(byShuffle, cmp.Or(shuffle.Partitions, j.Reducers, byDefault))
	}
	return byShuffle
}

func (j *job) expectedSlots() int {
	if j.Pool != nil {
		return max(j.Pool.Slots, 1)
	}
	return j.Budget().Slots
}

func (j *job) splittable(source plan.Source, file plan.File) bool {
	switch {
	case source.Cutting == plan.CutNever || !file.HasRanges():
		return false
	case source.Cutting == plan.CutSeekable || source.Kept != 0: // such a file is not text, so its encoding does not matter
		return !format.IsCompressed(file)
	default:
		return format.Splittable(file, j.build.Program.Settings.Format)
	}
}

func (j *job) cut(ctx context.Context, files plan.FileList, source plan.Source, splitSize int64) (plan.SplitList, error) {
	if source.Cutting == plan.CutInOne {
		return format.Cut(files, math.MaxInt64, func(plan.File) bool { return false }), nil
	}
	var ranges, uncut int64
	var largest plan.File
	for _, file := range files.All() {
		if j.splittable(source, file) {
			ranges += file.Size / splitSize
		} else if source.Cutting != plan.CutNever && file.Size > cmp.Or(j.SplitSize, noteUncutFrom) {
			if uncut++; file.Size > largest.Size {
				largest = file
			}
		}
	}
	if ranges > maxTasks {
		return plan.SplitList{}, plan.Usagef("--split-size %d would make %d tasks, and the limit is %d", splitSize, ranges, maxTasks)
	}
	if uncut > 0 && uncut < int64(max(j.expectedSlots(), 2)) {
		j.noteOnce(slog.LevelInfo, fmt.Sprintf("%s (%s) can only be read from its start, so one task reads all of it",
			largest.Name, humanize.IBytes(uint64(largest.Size))))
	}
	splittable := func(file plan.File) bool { return j.splittable(source, file) }
	if j.Splitter != nil {
		return j.Splitter.Cut(ctx, j.fs, files, splitSize, splittable)
	}
	return format.Cut(files, splitSize, splittable), nil
}

// rangesWanted is the number of partitions that a sample is for. One needs no sample.
func (j *job) rangesWanted(sample plan.Stage) int {
	return j.plan.Partitions[j.plan.Sampled(sample.ToShuffles[0])]
}

func (j *job) shuffleTasks(stage plan.Stage) int {
	readers := j.plan.Readers(stage.Shuffle)
	if stage.Kind != plan.Sample {
		return readers
	}
	if j.rangesWanted(stage) == 1 {
		return 0
	}
	return min(readers, max(readers/8, 1), 8)
}

func (j *job) sliceTasks(stage plan.Stage, slice plan.Slice) int {
	if stage.Kind == plan.Sample {
		return min(j.rangesWanted(stage)-1, 1)
	}
	return slice.Tasks
}

func (j *job) stageSplits(stage plan.Stage, splits plan.SplitList) plan.SplitList {
	switch stage.Kind {
	case plan.Survey:
		return plan.SurveySplits(splits)
	case plan.Sample:
		source := j.plan.Sources[stage.Source]
		return plan.SampleSplits(splits, j.rangesWanted(stage), func(file plan.File) bool {
			return source.Cutting == plan.CutAnywhere && j.splittable(source, file)
		})
	default:
		return splits
	}
}

// enoughForParts is the input that a task needs for a sink with a PartSize, or else zero. Each task starts a part of its own,
// so it needs enough to fill a few.
func enoughForParts(sink plan.Sink) int64 { return partsPerTask * min(sink.PartSize, 1<<50) }

// usualPartitions is how many a shuffle has by default, given the size of the records that the graph reads.
func usualPartitions(graph *plan.Graph, text int64) int {
	partitions := plan.DefaultPartitions(text)
	for _, sink := range graph.Sinks {
		if enough := enoughForParts(sink); enough > 0 && graph.Stages[sink.Writers[0].Stage].Source == plan.None {
			partitions = min(partitions, int(text/enough)+1)
		}
	}
	return partitions
}
