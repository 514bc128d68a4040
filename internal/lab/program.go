// Package lab runs the MIT lab's kind of job on the engine. It is all that is particular to the lab:
//
//   - program.go: the job, as a task.Program of two stages.
//   - coordinator.go and worker.go: the two processes, and the lab's policy. They meet at the socket in socket.go.
//   - mapoutput.go: map output as the files mr-X-Y.
//   - folder.go, claim.go and publisher.go: how the first attempt to finish names its files, since the coordinator,
//     which commits an ordinary job's output, cannot reach them.
package lab

import (
	"hash/fnv"
	"os"
	"strings"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/task"
)

const (
	mapStage = iota
	reduceStage
)

// Pair is any type laid out like the lab's KeyValue.
type Pair interface{ ~struct{ Key, Value string } }

// graph is the same for every job, so a coordinator needs none of the workers' code.
var graph = plan.Graph{
	Sources: []plan.Source{{Cutting: plan.CutNever}},
	Stages: []plan.Stage{
		mapStage:    {Name: "map", Kind: plan.Map, Source: 0, Shuffle: plan.None, ToShuffles: []int{0}},
		reduceStage: {Name: "reduce", Kind: plan.Reduce, Source: plan.None, Shuffle: 0, ToSinks: []int{0}},
	},
	Shuffles: []plan.Shuffle{{Routing: plan.ByKey, Writers: []plan.Edge{{Stage: mapStage}}, Samples: plan.None}},
	Sinks:    []plan.Sink{{Path: ".", Writers: []plan.Edge{{Stage: reduceStage}}}},
}

func newProgram[KV Pair](mapf func(string, string) []KV, reducef func(string, []string) string) *task.Program {
	return &task.Program{Graph: graph, Code: []task.Code{mapStage: mapCode(mapf), reduceStage: reduceCode(reducef)}}
}

func partition(key []byte, partitions int) int {
	hash := fnv.New32a()
	hash.Write(key)
	return int(hash.Sum32()&0x7fffffff) % partitions
}

// wholeFiles is a format.Source of the lab's kind: its Map gets a file's bytes as they are, compressed or not, however
// many.
type wholeFiles struct{}

type inputFile struct{ name, contents string }

func (wholeFiles) Access() format.Access { return format.Access{Cutting: plan.CutNever} }

func (wholeFiles) Read(in *format.Input, emit func(inputFile)) error {
	contents, err := os.ReadFile(in.Range.File.Path)
	if err == nil && in.Next(format.NoOffset, "") {
		emit(inputFile{in.Range.File.Name, memory.AsString(contents)})
	}
	return err
}

func mapCode[KV Pair](mapf func(string, string) []KV) task.Code {
	edge := &task.ShuffleEdge{}
	mapper := func(split *task.Split[inputFile], out *task.Outputs) error {
		writer := out.Shuffle(edge, partition)
		return split.Each(func(file inputFile) {
			for _, emitted := range mapf(file.name, file.contents) {
				pair := struct{ Key, Value string }(emitted)
				writer.Add(memory.AsBytes(pair.Key), memory.AsBytes(pair.Value))
			}
		})
	}
	return task.Code{Shuffles: []*task.ShuffleEdge{edge}, Run: func(a *task.Attempt) error { return task.Map(a, wholeFiles{}, mapper) }}
}

func reduceCode(reducef func(string, []string) string) task.Code {
	edge := &task.SinkEdge{}
	reducer := func(groups *task.Groups, out *task.Outputs) error {
		part := out.Sink(edge).Part()
		out.Attempt.DescribeKey(func() (string, bool) { return string(groups.Key), true })
		for groups.NextKey() {
			key, values := string(groups.Key), readValues(groups)
			if groups.Complete() {
				value := reducef(key, values)
				part.Buffer = append(append(append(append(part.Buffer, key...), ' '), value...), '\n')
				part.EndRecord(nil)
			}
		}
		return out.Attempt.Err()
	}
	return task.Code{Sinks: []*task.SinkEdge{edge}, Run: func(a *task.Attempt) error { return task.Reduce(a, nil, reducer) }}
}

// readValues returns the values of the current key, which are the caller's to keep.
func readValues(groups *task.Groups) []string {
	var joined strings.Builder // the values share it, to save an allocation each
	var ends []int
	for more := true; more; more = groups.NextValue() {
		joined.Write(groups.Record.Value)
		ends = append(ends, joined.Len())
	}
	values, start := make([]string, len(ends)), 0
	for i, end := range ends {
		values[i], start = joined.String()[start:end], end
	}
	return values
}
