package plan

import "slices"

// Graph is the shape of one round of a job. Most jobs have only one. It follows from the job's code, its arguments and
// the answers of earlier rounds alone, so every process builds the same.
//
// Its sources, stages, shuffles and sinks refer to each other by their indexes in these slices.
type Graph struct {
	Round    int // how many came before
	Sources  []Source
	Stages   []Stage // each reads only earlier ones
	Shuffles []Shuffle
	Sinks    []Sink
}

// None stands in for the index of a source, stage or shuffle that is not there.
const None = -1

// Kind is what a stage's tasks read, and why.
type Kind string

// The kinds of stage.
const (
	Map    Kind = "map"    // reads files, or one task's output in the order written
	Reduce Kind = "reduce" // reads a partition of a shuffle
	Sample Kind = "sample" // runs another stage on a little of its input, to choose key ranges
	Survey Kind = "survey" // scans splits, to find where their records start
	Merge  Kind = "merge"  // joins the small map outputs of the stage before it. Only the layout adds one
)

// Stage is a set of tasks that run the same code: all that lies between one shuffle and the next.
type Stage struct {
	Name       string
	Kind       Kind
	Operators  []string // what its code is made of, for people
	Source     int      // the index of the source that it reads, or None if it reads a shuffle
	Shuffle    int      // the index of the shuffle that it reads, or None if it reads a source
	Broadcasts []int    // shuffles that each task also reads whole, such as side inputs
	ToShuffles []int    // the shuffles that it writes; one map output holds the partitions of them all, in this order
	ToSinks    []int    // the sinks that it writes
}

// Source is a list of inputs that are read alike, or else a slice, or kept data. A stage, its survey and its sample
// share one.
type Source struct {
	Inputs  []string // as the user wrote them
	Cutting Cutting
	Slice   Slice
	Kept    KeptID // zero unless an earlier round kept the records
	Preview bool   // a later round reads the same again, and only that counts as the job's input
}

// Slice is records that the job's code holds, and so every process has. It is zero in a source of any other kind.
type Slice struct {
	Tasks, Records int
	Bytes          int64  // as encoded
	Digest         uint64 // of the records, so that processes with different ones have different graphs
}

// IsSlice reports whether s is a slice.
func (s Source) IsSlice() bool { return s.Slice.Tasks > 0 }

// Cutting says how a source's files may be shared out among tasks.
type Cutting string

// The ways to cut files.
const (
	CutAnywhere Cutting = "anywhere" // a reader can find the next record from any byte
	CutSurveyed Cutting = "surveyed" // it can, but only from the start of a split, after a survey
	CutSeekable Cutting = "seekable" // a reader that can seek finds the blocks that start in a range
	CutNever    Cutting = "never"    // one task reads each file whole
	CutInOne    Cutting = "in one"   // one task reads all the files, and so can stop when it has enough
)

// Routing says which task of the next stage a record goes to.
type Routing string

// The routings.
const (
	ByKey     Routing = "key"       // by hash, or by the user's function
	ByRange   Routing = "range"     // so that the partitions are in total order
	Forward   Routing = "forward"   // from each task to the one of the same number
	Broadcast Routing = "broadcast" // to all
)

// Shuffle is the records that pass from some stages to a later one.
type Shuffle struct {
	Routing    Routing
	Partitions int    // zero leaves it to the layout
	Writers    []Edge // a key's values arrive in this order
	Samples    int    // if ByRange, the broadcast of keys that the ranges are cut from
}

// Sink is where results go: a folder of parts, stdout, the job's own function, or later rounds.
type Sink struct {
	Path    string // empty unless it is a folder
	Header  string // starts each part, or stdout
	Writers []Edge // their parts are numbered in this order

	Table     Table  // zero unless its parts are those of a table
	Extension string // ends the name of each part, before any compression's
	PartSize  int64  // that its parts should have, if a task writes a series of them; else zero

	Collected bool   // its records are the round's answer
	Kept      KeptID // zero unless its records are for later rounds
	Place     string // of the Collect or the Keep in the user's code
}

// Table says how the parts of an output are written. The manifest stores it.
type Table struct {
	Format       string `json:"format"` // "csv", "jsonl" or "parquet"
	Delimiter    string `json:"delimiter,omitempty"`
	NoHeader     bool   `json:"no_header,omitempty"`
	NoQuotes     bool   `json:"no_quotes,omitempty"`
	DecimalComma bool   `json:"decimal_comma,omitempty"`
}

// The formats of a Table.
const (
	CSV       = "csv"
	JSONLines = "jsonl"
	Parquet   = "parquet"
)

// IsOutput reports whether s is a folder or stdout.
func (s *Sink) IsOutput() bool { return !s.Collected && s.Kept == 0 }

// Edge leads from a stage to a shuffle or a sink. Index is its place in the stage's ToShuffles or ToSinks.
type Edge struct {
	Stage, Index int
}

// Reads lists the stages whose output a stage reads, in ascending order.
func (g *Graph) Reads(stage int) []int {
	if g.Stages[stage].Kind == Merge {
		return []int{stage - 1}
	}
	var reads []int
	for _, shuffle := range append([]int{g.Stages[stage].Shuffle}, g.Stages[stage].Broadcasts...) {
		if shuffle == None {
			continue
		}
		for _, writer := range g.Shuffles[shuffle].Writers {
			reads = append(reads, writer.Stage)
		}
	}
	slices.Sort(reads)
	return slices.Compact(reads)
}

// WithMerges is g with a merge stage after each of the given stages, which must ascend. That takes the other's place as
// a writer of its shuffles.
func (g *Graph) WithMerges(stages []int) Graph {
	renumbered := func(edges []Edge, toMerge bool) []Edge {
		edges = slices.Clone(edges)
		for i, edge := range edges {
			before, isMerged := slices.BinarySearch(stages, edge.Stage)
			if edges[i].Stage += before; isMerged && toMerge {
				edges[i].Stage++
			}
		}
		return edges
	}
	merged := Graph{g.Round, g.Sources, slices.Clone(g.Stages), slices.Clone(g.Shuffles), slices.Clone(g.Sinks)}
	for _, stage := range slices.Backward(stages) {
		of := g.Stages[stage]
		merged.Stages = slices.Insert(merged.Stages, stage+1, Stage{Name: "merge of " + of.Name, Kind: Merge, Source: None, Shuffle: None, ToShuffles: of.ToShuffles})
	}
	for i, shuffle := range g.Shuffles {
		merged.Shuffles[i].Writers = renumbered(shuffle.Writers, true)
	}
	for i, sink := range g.Sinks {
		merged.Sinks[i].Writers = renumbered(sink.Writers, false)
	}
	return merged
}

// IsMerged reports whether a merge stage follows the given one.
func (g *Graph) IsMerged(stage int) bool {
	return stage+1 < len(g.Stages) && g.Stages[stage+1].Kind == Merge
}

// Reader is the stage that reads a shuffle's partitions, or None for a broadcast.
func (g *Graph) Reader(shuffle int) int {
	return slices.IndexFunc(g.Stages, func(s Stage) bool { return s.Shuffle == shuffle && s.Kind != Sample })
}

// Stdout is the sink that is printed, or None.
func (g *Graph) Stdout() int {
	return slices.IndexFunc(g.Sinks, func(s Sink) bool { return s.IsOutput() && s.Path == "" })
}

// Collected is the sink that gives the round's answer, or None in the last round.
func (g *Graph) Collected() int {
	return slices.IndexFunc(g.Sinks, func(s Sink) bool { return s.Collected })
}

// OneOfSeveral reports whether the job has other rounds than this, or may have.
func (g *Graph) OneOfSeveral() bool { return g.Round > 0 || g.Collected() != None }

// ReadsKept reports whether a stage reads what an earlier round kept.
func (g *Graph) ReadsKept(stage int) bool {
	source := g.Stages[stage].Source
	return source != None && g.Sources[source].Kept != 0
}

// Sampled is the shuffle whose key ranges are cut from the given broadcast.
func (g *Graph) Sampled(samples int) int {
	return slices.IndexFunc(g.Shuffles, func(s Shuffle) bool { return s.Routing == ByRange && s.Samples == samples })
}

// NameInErrors is what an error calls a stage. A sample goes by the stage whose code it runs, so that a fault reads
// the same whichever of them meets it first.
func (g *Graph) NameInErrors(stage int) string {
	s := g.Stages[stage]
	if s.Kind == Sample {
		for _, writer := range g.Shuffles[g.Sampled(s.ToShuffles[0])].Writers {
			if g.Stages[writer.Stage].Kind == Merge {
				writer.Stage--
			}
			if original := g.Stages[writer.Stage]; original.Source == s.Source && original.Shuffle == s.Shuffle {
				return original.Name
			}
		}
	}
	return s.Name
}
