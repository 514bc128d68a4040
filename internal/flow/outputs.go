package flow

import (
	"path"
	"slices"
	"strings"
)

// A job locks its outputs before its first task, and its journal lies beside the first of them. So a job that pauses
// must have named them all by its first pause, though it may write each in any round. Every one of its rounds then
// starts its list of sinks with those folders, in the same order. A job that never pauses has just the sinks it adds.

// outputs is what a Builder knows of the job's folders.
type outputs struct {
	folders []folder // those named so far; once fixed is set, the job's outputs
	fixed   bool
}

type folder struct {
	path    string
	written string // the place of its sink, once it has one
}

// NameOutput says that the job will write a folder.
func (b *Builder) NameOutput(dir string) {
	if !b.fixed && dir != "" && b.folderAt(dir) == nil {
		b.folders = append(b.folders, folder{path: dir})
	}
}

func (b *Builder) folderAt(dir string) *folder {
	if i := slices.IndexFunc(b.folders, func(f folder) bool { return path.Clean(f.path) == path.Clean(dir) }); i >= 0 {
		return &b.folders[i]
	}
	return nil
}

// fixOutputs settles the job's outputs. The folder of -o is one of them, unless others lie within it.
func (b *Builder) fixOutputs() {
	if b.fixed {
		return
	}
	root := b.env.Output
	b.NameOutput(root)
	if slices.ContainsFunc(b.folders, func(f folder) bool { return strings.HasPrefix(path.Clean(f.path), path.Clean(root)+"/") }) {
		b.folders = slices.DeleteFunc(b.folders, func(f folder) bool { return f.written == "" && path.Clean(f.path) == path.Clean(root) })
	}
	b.fixed = true
}

// claimFolder notes that a sink writes dir, and refuses that if the job cannot.
func (b *Builder) claimFolder(dir, place string) {
	b.NameOutput(dir)
	switch f := b.folderAt(dir); {
	case f == nil:
		b.Misuse("output %s was not named in time: after its first Collect or Decide, a job can write only -o, "+
			"or the folders below it that it had got from Job.Output by then", dir)
	case f.written != "":
		b.Misuse("output %s is already written at %s: give each sink a folder of its own, with Job.Output", dir, f.written)
	default:
		f.written = place
	}
}

// outputSinks is a sink for each of the job's folders, which no stage writes.
func (b *Builder) outputSinks() (sinks []*Sink) {
	for _, f := range b.folders {
		sinks = append(sinks, &Sink{path: f.path})
	}
	return sinks
}

// roundSinks lists the round's sinks, in the order of its graph.
func (b *Builder) roundSinks() []*Sink {
	if !b.fixed {
		return b.sinks
	}
	sinks := b.outputSinks()
	for _, sink := range b.sinks {
		unwritten := func(s *Sink) bool {
			return s.path != "" && s.edges == nil && path.Clean(s.path) == path.Clean(sink.path)
		}
		if i := slices.IndexFunc(sinks, unwritten); i >= 0 {
			sinks[i] = sink
		} else {
			sinks = append(sinks, sink)
		}
	}
	return sinks
}
