// Package listing turns the inputs that a user named into files.
package listing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Listing looks up each name once, so the whole job sees one version of them.
// Stdin and pipes are copied to files first, because a task may have to run again.
type Listing struct {
	FS       storage.FS
	Stdin    io.Reader
	SpoolDir string // takes the copies of streams
	Output   string // the job's -o

	Stored  map[string][]plan.File // by name, of those looked up so far
	Spooled []plan.File            // the copies of streams
	Streams xxh3.Hasher            // of all that was spooled
}

// List returns the files of the named inputs, in order.
func (in *Listing) List(ctx context.Context, names []string) ([]plan.File, error) {
	var files []plan.File
	for _, name := range names {
		found, err := in.Find(ctx, name)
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

// Find returns the files of one input.
func (in *Listing) Find(ctx context.Context, name string) ([]plan.File, error) {
	if files, listed := in.Stored[name]; listed {
		return files, nil
	}
	if i := slices.IndexFunc(in.Spooled, func(f plan.File) bool { return f.Name == name }); i >= 0 {
		return in.Spooled[i : i+1 : i+1], nil
	}
	if storage.IsStream(name) {
		file, err := in.spool(ctx, name)
		return []plan.File{file}, err
	}
	files, err := storage.Expand(ctx, in.FS, name, in.Output)
	if err != nil {
		return nil, err
	}
	if in.Stored == nil {
		in.Stored = map[string][]plan.File{}
	}
	in.Stored[name] = files
	return files, nil
}

// ListStored lists all of a job's inputs but the streams.
func (in *Listing) ListStored(ctx context.Context, graph *plan.Graph) error {
	for _, source := range graph.Sources {
		for _, name := range source.Inputs {
			if storage.IsStream(name) {
				continue
			}
			if _, err := in.Find(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Listing) spool(ctx context.Context, name string) (plan.File, error) {
	file := plan.File{Name: name, Path: storage.Join(in.SpoolDir, fmt.Sprint("stream-", len(in.Spooled)))}
	// Opening or reading a pipe can block for ever, and cannot be cancelled; the pipe between can.
	source, sink := io.Pipe()
	defer context.AfterFunc(ctx, func() { sink.CloseWithError(context.Cause(ctx)) })()
	defer source.Close() //nolint:errcheck // never fails
	go func() { sink.CloseWithError(in.readStream(name, sink)) }()

	var err error
	if file.Size, err = storage.Save(ctx, in.FS, file.Path, io.TeeReader(source, &in.Streams)); err != nil {
		return file, fmt.Errorf("copy input %s: %w", name, err)
	}
	fmt.Fprint(&in.Streams, file.Size)
	in.Spooled = append(in.Spooled, file)
	return file, nil
}

func (in *Listing) readStream(name string, to io.Writer) error {
	from := in.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // only read
		from = file
	} else if from == nil {
		return plan.Usagef("the job has no stdin")
	}
	_, err := io.Copy(to, from)
	return err
}

// RemoveSpools removes the copies of streams.
func (in *Listing) RemoveSpools(ctx context.Context) {
	for _, file := range in.Spooled {
		_ = in.FS.RemoveAll(ctx, file.Path) // else it goes with the scratch folder
	}
}

// Paths lists where the inputs lie: as they were named and, with everyFile, also where each file turned out to be.
func (in *Listing) Paths(everyFile bool) ([]string, error) {
	var paths []string
	for name, files := range in.Stored {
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

// RefuseIfInput fails if the local file report is one of the listed inputs, under whatever name.
func (in *Listing) RefuseIfInput(report string) error {
	target, err := os.Stat(report)
	if err != nil {
		return nil //nolint:nilerr // what is not there is no input
	}
	for _, files := range in.Stored {
		for _, f := range files {
			if f.Size != target.Size() {
				continue
			}
			if info, err := os.Stat(f.Path); err == nil && os.SameFile(info, target) {
				return plan.Usagef("%w %s", ErrReportIsInput, f.Name)
			}
		}
	}
	return nil
}

// Probes is a few files by which a worker can tell that it sees the same input.
func (in *Listing) Probes() []plan.File {
	const enough = 8
	probes := slices.Clone(in.Spooled)
	for _, name := range slices.Sorted(maps.Keys(in.Stored)) {
		if files := in.Stored[name]; len(files) > 0 && len(probes) < enough {
			probes = append(probes, files[0])
		}
	}
	return probes
}
