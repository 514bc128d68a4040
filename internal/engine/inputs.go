package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/op"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// inputs turns what the user named into files, each name once, so the whole job sees one version of them.
// Stdin and pipes are copied to files first, because a task may have to run again.
type inputs struct {
	fs       storage.FS
	stdin    io.Reader
	spoolDir string
	output   string // the job's -o

	stored  map[string][]plan.File
	spooled []plan.File
	streams xxh3.Hasher // of all that was spooled
}

func (s *Spec) compile(ctx context.Context, in *inputs) (*task.Program, error) {
	in.output = s.Output
	return op.Compile(op.Env{
		Context:  ctx,
		Inputs:   s.Inputs,
		Output:   s.Output,
		Settings: s.Settings,
		FS:       in.fs,
		List:     func(names []string) ([]plan.File, error) { return in.list(ctx, names) },
	}, s.Build)
}

func (in *inputs) list(ctx context.Context, names []string) ([]plan.File, error) {
	var files []plan.File
	for _, name := range names {
		found, err := in.find(ctx, name)
		if err != nil {
			return nil, err
		}
		if len(names) == 1 {
			return found, nil
		}
		files = append(files, found...)
	}
	return files, nil
}

func (in *inputs) find(ctx context.Context, name string) ([]plan.File, error) {
	if files, listed := in.stored[name]; listed {
		return files, nil
	}
	if i := slices.IndexFunc(in.spooled, func(f plan.File) bool { return f.Name == name }); i >= 0 {
		return in.spooled[i : i+1 : i+1], nil
	}
	if storage.IsStream(name) {
		file, err := in.spool(ctx, name)
		return []plan.File{file}, err
	}
	files, err := storage.Expand(ctx, in.fs, name, in.output)
	if err != nil {
		return nil, err
	}
	if in.stored == nil {
		in.stored = map[string][]plan.File{}
	}
	in.stored[name] = files
	return files, nil
}

// listStored lists all of a job's inputs but the streams.
func (in *inputs) listStored(ctx context.Context, graph *plan.Graph) error {
	for _, source := range graph.Sources {
		for _, name := range source.Inputs {
			if storage.IsStream(name) {
				continue
			}
			if _, err := in.find(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inputs) spool(ctx context.Context, name string) (plan.File, error) {
	file := plan.File{Name: name, Path: storage.Join(in.spoolDir, fmt.Sprint("stream-", len(in.spooled)))}
	// Opening or reading a pipe can block for ever, and cannot be cancelled; the pipe between can.
	source, sink := io.Pipe()
	defer context.AfterFunc(ctx, func() { sink.CloseWithError(context.Cause(ctx)) })()
	defer source.Close() //nolint:errcheck // never fails
	go func() { sink.CloseWithError(in.readStream(name, sink)) }()

	var err error
	if file.Size, err = save(ctx, in.fs, file.Path, io.TeeReader(source, &in.streams)); err != nil {
		return file, fmt.Errorf("copy input %s: %w", name, err)
	}
	fmt.Fprint(&in.streams, file.Size)
	in.spooled = append(in.spooled, file)
	return file, nil
}

func (in *inputs) readStream(name string, to io.Writer) error {
	from := in.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // only read
		from = file
	} else if from == nil {
		return op.Usagef("the job has no stdin")
	}
	_, err := io.Copy(to, from)
	return err
}

// save writes a scratch file.
func save(ctx context.Context, fs storage.FS, path string, contents io.Reader) (int64, error) {
	out, err := fs.Create(ctx, path, storage.Scratch)
	if err != nil {
		return 0, err
	}
	defer out.Abort()
	size, err := io.Copy(out, contents)
	if err != nil {
		return 0, err
	}
	return size, out.Close()
}

func (in *inputs) removeSpools(ctx context.Context) {
	for _, file := range in.spooled {
		_ = in.fs.RemoveAll(ctx, file.Path) // else it goes with the scratch folder
	}
}

// paths lists where the inputs lie: as they were named and, with everyFile, also where each file turned out to be.
func (in *inputs) paths(everyFile bool) ([]string, error) {
	var paths []string
	for name, files := range in.stored {
		path, err := storage.Abs(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
		for i := 0; everyFile && i < len(files); i++ {
			paths = append(paths, files[i].Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// ErrReportIsInput means that writing the report would destroy an input.
var ErrReportIsInput = errors.New("--report would overwrite the input")

// refuseIfInput fails if the local file report is one of the listed inputs, under whatever name.
func (in *inputs) refuseIfInput(report string) error {
	target, err := os.Stat(report)
	if err != nil {
		return nil //nolint:nilerr // what is not there is no input
	}
	for _, files := range in.stored {
		for _, f := range files {
			if f.Size != target.Size() {
				continue
			}
			if info, err := os.Stat(f.Path); err == nil && os.SameFile(info, target) {
				return op.Usagef("%w %s", ErrReportIsInput, f.Name)
			}
		}
	}
	return nil
}

// probes is a few files by which a worker can tell that it sees the same input.
func (in *inputs) probes() []plan.File {
	const enough = 8
	probes := slices.Clone(in.spooled)
	for _, name := range slices.Sorted(maps.Keys(in.stored)) {
		if files := in.stored[name]; len(files) > 0 && len(probes) < enough {
			probes = append(probes, files[0])
		}
	}
	return probes
}

func hasStreams(graph *plan.Graph) bool {
	return slices.ContainsFunc(graph.Sources, func(s plan.Source) bool { return slices.ContainsFunc(s.Inputs, storage.IsStream) })
}
