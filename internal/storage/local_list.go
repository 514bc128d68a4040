package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/thresh/thresh/internal/plan"
)

// listBatch is how many names are read from a folder at once, and then described by one goroutine.
const listBatch = 256

// List implements Reader. It follows symbolic links, except those that lead back to a folder that it is inside.
func (Local) List(ctx context.Context, dir string, filter Filter) (plan.FileList, error) {
	root, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return plan.FileList{}, err
	}
	defer root.Close() //nolint:errcheck // only read

	stats, ctx := errgroup.WithContext(ctx)
	stats.SetLimit(max(4, runtime.GOMAXPROCS(0))) // on a network file system, most of them wait
	w := &walker{root: Join(dir, ""), rootFD: int(root.Fd()), filter: filter, stats: stats}
	walkErr := w.walk(ctx, "", nil)
	if err := stats.Wait(); err != nil {
		return plan.FileList{}, err
	}
	if walkErr != nil {
		return plan.FileList{}, walkErr
	}
	w.collect()
	return w.files.FinishSorted(), nil
}

// walker is one call of List. One goroutine reads the folders, and others describe the files that it finds.
type walker struct {
	root   string // ends in a slash
	rootFD int    // spares the kernel from looking up the root for every file
	filter Filter
	stats  *errgroup.Group

	// Batches wait in pending until they and all before them are described, and then go to files. That
	// keeps the order of the folders, which on some file systems is nearly sorted, and so cheap to sort.
	pending []*batch
	files   plan.FileListBuilder
}

// batch is some files of one folder. Until described is set, only the goroutine that describes them may use them.
type batch struct {
	files     []plan.File
	described atomic.Bool
}

// walk lists the folder at prefix, which is empty or ends in a slash.
func (w *walker) walk(ctx context.Context, prefix string, ancestors []fs.FileInfo) error {
	info, err := os.Stat(w.root + prefix)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return nil
	}
	folders, err := w.scan(ctx, prefix)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if err := w.walk(ctx, folder+"/", append(ancestors, info)); err != nil {
			return err
		}
	}
	return nil
}

// scan takes in the files of one folder, and returns the folders in it.
func (w *walker) scan(ctx context.Context, prefix string) (folders []string, err error) {
	dir, err := os.Open(w.root + prefix)
	if err != nil {
		return nil, err
	}
	defer dir.Close() //nolint:errcheck // only read
	for ctx.Err() == nil {
		entries, err := dir.ReadDir(listBatch)
		if errors.Is(err, io.EOF) {
			return folders, nil
		} else if err != nil {
			return nil, err
		}
		b := &batch{files: make([]plan.File, 0, len(entries))}
		for _, entry := range entries {
			path := w.root + prefix + entry.Name()
			name, isFolder := path[len(w.root):], leadsToFolder(path, entry)
			switch {
			case !w.filter.keeps(name, isFolder):
			case isFolder:
				folders = append(folders, name)
			default:
				b.files = append(b.files, plan.File{Name: name, Path: path})
			}
		}
		w.pending = append(w.pending, b)
		w.stats.Go(func() error { return w.describe(b) })
		w.collect()
	}
	return nil, ctx.Err()
}

func leadsToFolder(path string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.IsDir()
	}
	var stat unix.Stat_t
	return uninterrupted(func() error { return unix.Stat(path, &stat) }) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// describe fills in a batch of files, of which only the names and paths are known.
func (w *walker) describe(b *batch) error {
	for i, listed := range b.files {
		file, err := statFile(w.rootFD, listed.Name, listed.Path)
		if errors.Is(err, fs.ErrNotExist) {
			// Not fs.ErrNotExist, which from List means that the folder itself is missing.
			return errors.New(listed.Path + ": is a broken link, or was just removed")
		} else if err != nil {
			return err
		}
		file.Name = listed.Name
		b.files[i] = file
	}
	b.described.Store(true)
	return nil
}

// collect adds the batches that are ready to the result.
func (w *walker) collect() {
	for len(w.pending) > 0 && w.pending[0].described.Load() {
		w.files.Add(w.pending[0].files...)
		w.pending[0], w.pending = nil, w.pending[1:]
	}
}
