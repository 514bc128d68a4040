// Package listing turns the inputs that a user named into files.
package listing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Listing is a job's view of its inputs. It looks each name up once, so the whole job sees the same files at the same
// versions. A stream, such as stdin or a pipe, is copied to a file first ("spooled"), because a task may have to run
// again and a stream can be read only once. A Listing is not for concurrent use.
type Listing struct {
	FS       storage.FS
	Stdin    io.Reader // nil if the job has none
	SpoolDir string    // takes the copies of streams
	Output   string    // the job's -o, which a glob may pass over while it is unfinished
	// Copied, if it is set, is told how far the copy of a stream has come.
	Copied func(stream string, bytes int64, ended bool)

	// Stored has the files of each input that has been looked up and is not a stream, by the name that the user gave.
	// An entry never changes.
	Stored map[string]plan.FileList
	// Spooled is the copies of streams, in the order made. Each has its stream's name. A worker starts with the
	// coordinator's, and so never reads a stream.
	Spooled []plan.File
	// Named is all the inputs that it has looked up, in that order.
	Named []string
	// Streams is a digest of all that this Listing has spooled, by which a resumed job tells that it got the same.
	Streams xxh3.Hasher
}

// Files returns the files of the named inputs, in order.
func (in *Listing) Files(ctx context.Context, names []string) (plan.FileList, error) {
	if err := in.findURLs(ctx, names); err != nil {
		return plan.FileList{}, err
	}
	lists := make([]plan.FileList, len(names))
	for i, name := range names {
		var err error
		if lists[i], err = in.Find(ctx, name); err != nil {
			return plan.FileList{}, err
		}
	}
	return plan.ConcatFileLists(lists...), nil
}

// Find returns the files of one input.
func (in *Listing) Find(ctx context.Context, name string) (plan.FileList, error) {
	if files, listed := in.Stored[name]; listed {
		return files, nil
	}
	if i := slices.IndexFunc(in.Spooled, func(f plan.File) bool { return f.Name == name }); i >= 0 {
		return plan.FileListOf(in.Spooled[i]), nil
	}
	if storage.IsStream(name) {
		file, err := in.spool(ctx, name)
		return plan.FileListOf(file), err
	}
	files, err := storage.Expand(ctx, in.FS, name, in.Output)
	if err != nil {
		return plan.FileList{}, err
	}
	in.add(name, files)
	return files, nil
}

func (in *Listing) add(name string, files plan.FileList) {
	if in.Stored == nil {
		in.Stored = map[string]plan.FileList{}
	}
	if _, listed := in.Stored[name]; !listed {
		in.Stored[name], in.Named = files, append(in.Named, name)
	}
}

// findURLs looks up several at once, since each takes a round trip, and a list may have thousands.
func (in *Listing) findURLs(ctx context.Context, names []string) error {
	const atOnce = 16
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, listed := in.Stored[name]
		return listed || !storage.IsURL(name)
	})
	found := make([]plan.FileList, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, name := range names {
		group.Go(func() (err error) {
			found[i], err = storage.Expand(ctx, in.FS, name, in.Output)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, name := range names {
		in.add(name, found[i])
	}
	return nil
}

// ListStored lists all of a job's inputs but the streams.
func (in *Listing) ListStored(ctx context.Context, graph *plan.Graph) error {
	for _, source := range graph.Sources {
		if _, err := in.Files(ctx, slices.DeleteFunc(slices.Clone(source.Inputs), storage.IsStream)); err != nil {
			return err
		}
	}
	return nil
}

func (in *Listing) spool(ctx context.Context, name string) (plan.File, error) {
	file := plan.File{Name: name, Path: storage.Join(in.SpoolDir, fmt.Sprint("stream-", len(in.Spooled)))}
	source := OpenStream(ctx, name, in.Stdin)
	defer source.Close()

	tally := &streamTally{listing: in, name: name}
	tally.tell(false)
	defer tally.tell(true)
	var err error
	if file.Size, err = storage.Save(ctx, in.FS, file.Path, io.TeeReader(source, tally)); err != nil {
		return file, fmt.Errorf("copy input %s: %w", name, err)
	}
	fmt.Fprint(&in.Streams, file.Size)
	in.Spooled, in.Named = append(in.Spooled, file), append(in.Named, name)
	return file, nil
}

// streamTally is shown the bytes of a stream as they are copied.
type streamTally struct {
	listing *Listing
	name    string
	bytes   int64
}

func (t *streamTally) Write(p []byte) (int, error) {
	t.bytes += int64(len(p))
	t.tell(false)
	return t.listing.Streams.Write(p)
}

func (t *streamTally) tell(ended bool) {
	if t.listing.Copied != nil {
		t.listing.Copied(t.name, t.bytes, ended)
	}
}

// OpenStream reads a local file or pipe, or stdin if the name is "-", until ctx ends. Any failure comes from Read.
func OpenStream(ctx context.Context, name string, stdin io.Reader) io.ReadCloser {
	// Opening or reading a pipe can block for ever, and cannot be cancelled; the pipe between can.
	source, sink := io.Pipe()
	stop := context.AfterFunc(ctx, func() { sink.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		sink.CloseWithError(copyStream(sink, name, stdin))
	}()
	return source
}

func copyStream(to io.Writer, name string, from io.Reader) error {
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

// Paths returns where the inputs lie: as they were named and, with everyFile, also where each file turned out to be.
// A path may come more than once, and the sequence may be run more than once.
func (in *Listing) Paths(everyFile bool) (iter.Seq[string], error) {
	names := slices.Sorted(maps.Keys(in.Stored))
	named := make([]string, len(names))
	for i, name := range names {
		var err error
		if named[i], err = storage.Abs(name); err != nil {
			return nil, err
		}
	}
	return func(yield func(string) bool) {
		for i, name := range names {
			if !yield(named[i]) {
				return
			}
			if !everyFile {
				continue
			}
			for _, file := range in.Stored[name].All() {
				if file.Path != named[i] && !yield(file.Path) {
					return
				}
			}
		}
	}, nil
}

// ErrReportIsInput means that writing the report would destroy an input.
var ErrReportIsInput = errors.New("--report would overwrite the input")

// RefuseIfInput fails if the file report is one of the listed inputs, under whatever name.
func (in *Listing) RefuseIfInput(report string) error {
	if storage.IsURL(report) {
		for _, files := range in.Stored {
			if files.Contains(func(f plan.File) bool { return f.Path == report }) {
				return plan.Usagef("%w %s", ErrReportIsInput, report)
			}
		}
	}
	target, err := os.Stat(report)
	if err != nil {
		return nil //nolint:nilerr // what is not there is no input
	}
	for _, files := range in.Stored {
		for _, f := range files.All() {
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
		if files := in.Stored[name]; files.Len() > 0 && len(probes) < enough && files.At(0).HasRanges() {
			probes = append(probes, files.At(0))
		}
	}
	return probes
}
