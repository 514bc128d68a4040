package plan

import (
	"cmp"
	"fmt"
	"strings"
)

// Explain describes the graph for people, a paragraph a stage. sizes says, by source, how much input there is.
// partitions is by shuffle, and zero where it cannot be known yet.
func (g *Graph) Explain(sizes []string, partitions []int) string {
	e := explainer{g, sizes, partitions}
	var paragraphs []string
	for i, stage := range g.Stages {
		if !e.idle(i) {
			paragraphs = append(paragraphs, e.stage(stage))
		}
	}
	return strings.Join(paragraphs, "\n")
}

type explainer struct {
	*Graph
	sizes      []string
	partitions []int
}

// idle reports whether a stage would sample keys for a single range, which needs none.
func (e explainer) idle(stage int) bool {
	s := e.Stages[stage]
	return s.Kind == Sample && e.partitions[e.Sampled(s.ToShuffles[0])] == 1
}

func (e explainer) stage(s Stage) string {
	var text strings.Builder
	line := func(verb, object string) {
		if object != "" {
			fmt.Fprintf(&text, "  %-7s %s\n", verb, object)
		}
	}
	text.WriteString(s.Name + "\n")
	line("reads", e.input(s))
	for _, broadcast := range s.Broadcasts {
		if writers := e.writers(broadcast); writers != "" {
			line("needs", e.contents(broadcast)+" from "+writers)
		}
	}
	for _, operator := range s.Operators {
		line("runs", operator)
	}
	for _, edge := range s.ToShuffles {
		line("sends", e.route(edge))
	}
	for _, sink := range s.ToSinks {
		line("writes", e.Sinks[sink].describe())
	}
	return text.String()
}

func (s *Sink) describe() string {
	switch {
	case s.Collected:
		return "the result of Collect at " + s.Place
	case s.Kept != 0:
		return "the data of Keep at " + s.Place
	}
	return cmp.Or(s.Path, "stdout")
}

func (e explainer) input(s Stage) string {
	const enough = 3
	var text string
	if s.Source == None {
		text = e.writers(s.Shuffle)
	} else if source := e.Sources[s.Source]; source.IsSlice() {
		text = fmt.Sprintf("a slice of length %d", source.Slice.Records)
	} else {
		inputs := e.Sources[s.Source].Inputs
		if text = strings.Join(inputs[:min(len(inputs), enough)], ", "); len(inputs) > enough {
			text += fmt.Sprintf(" and %d more", len(inputs)-enough)
		}
		text += " (" + e.sizes[s.Source] + ")"
	}
	if s.Kind == Sample {
		return "a little of " + text
	}
	return text
}

func (e explainer) writers(shuffle int) string {
	var names []string
	for _, writer := range e.Shuffles[shuffle].Writers {
		if !e.idle(writer.Stage) {
			names = append(names, e.Stages[writer.Stage].Name)
		}
	}
	return strings.Join(names, ", ")
}

// contents says what a broadcast holds.
func (e explainer) contents(broadcast int) string {
	switch e.Stages[e.Shuffles[broadcast].Writers[0].Stage].Kind {
	case Sample:
		return "key ranges"
	case Survey:
		return "the places where records start"
	default:
		return "a side input"
	}
}

func (e explainer) route(shuffle int) string {
	routing := e.Shuffles[shuffle].Routing
	if routing == Broadcast {
		return e.contents(shuffle)
	}
	to := "records to " + e.Stages[e.Reader(shuffle)].Name
	by := map[Routing]string{ByKey: "by key", ByRange: "by range of keys"}[routing]
	switch count := e.partitions[shuffle]; {
	case routing == Forward:
		return to + ", task for task"
	case count == 0:
		return fmt.Sprintf("%s, partitioned %s", to, by)
	case count == 1:
		return to + ", in 1 partition"
	default:
		return fmt.Sprintf("%s, in %d partitions %s", to, count, by)
	}
}
