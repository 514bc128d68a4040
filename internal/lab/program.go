// Package lab runs the MIT lab's kind of job on the engine. It is all that is particular to the lab:
//
//   - program.go: the job, as a task.Program of two stages.
//   - coordinator.go and worker.go: the two processes, and the lab's policy. They meet at the socket in socket.go.
//   - exchange.go: map output as the files mr-X-Y.
//   - folder.go, claim.go and publisher.go: how the first attempt to finish names its files, since the coordinator,
//     which commits an ordinary job's output, cannot reach them.
package lab

import (
	"hash/fnv"
	"os"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/shuffle"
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

func mapCode[KV Pair](mapf func(string, string) []KV) task.Code {
	port := &task.Port{}
	return task.Code{Ports: []*task.Port{port}, Run: func(a *task.Attempt) error {
		out := a.Port(port)
		out.Partition = partition
		return a.EachRange(func(r plan.Range) error {
			// Not package format: the lab's Map gets the bytes as they are, compressed or not, however many.
			contents, err := os.ReadFile(r.File.Path)
			if err != nil || !a.NextRecord(task.NoOffset, "") {
				return err
			}
			var record []byte
			for _, emitted := range mapf(r.File.Name, string(contents)) {
				pair := struct{ Key, Value string }(emitted)
				record = append(append(record[:0], pair.Key...), pair.Value...)
				out.Add(record[:len(pair.Key)], record[len(pair.Key):])
			}
			return nil
		})
	}}
}

func reduceCode(reducef func(string, []string) string) task.Code {
	outlet := &task.Outlet{}
	return task.Code{Outlets: []*task.Outlet{outlet}, Run: func(a *task.Attempt) error {
		sorted, err := a.SortedInput()
		if err != nil {
			return err
		}
		out := a.Outlet(outlet)
		groups := groups{sorted: sorted, more: sorted.Next()}
		a.SetKeyText(func() string { return groups.key })
		for groups.next() && a.NextGroup(int64(len(groups.values))) {
			value := reducef(groups.key, groups.values)
			out.Buffer = append(append(append(append(out.Buffer, groups.key...), ' '), value...), '\n')
			out.EndRecord()
		}
		return sorted.Err()
	}}
}

// groups reads sorted records a key at a time. The key and the values are the reader's to keep.
type groups struct {
	key    string
	values []string

	sorted *shuffle.Sorted
	more   bool // sorted stands at a record that is in no group yet
	ends   []int
}

// next never gives part of a key's values: it returns false if the records broke off.
func (g *groups) next() bool {
	if !g.more {
		return false
	}
	g.key, g.ends = string(g.sorted.Key), g.ends[:0]
	var joined strings.Builder // all of the values share it, to save an allocation each
	for ; g.more && string(g.sorted.Key) == g.key; g.more = g.sorted.Next() {
		joined.Write(g.sorted.Value)
		g.ends = append(g.ends, joined.Len())
	}
	g.values = make([]string, len(g.ends))
	start := 0
	for i, end := range g.ends {
		g.values[i], start = joined.String()[start:end], end
	}
	return g.sorted.Err() == nil
}
