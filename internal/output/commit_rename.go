package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/thresh/thresh/internal/storage"
)

// renameCommitter builds the whole output as the folder "next" in the state folder, and renames that into place.
//
// An earlier output is swapped with it. Where the file system cannot swap, the earlier output first moves to
// "earlier". So "earlier" and "next" are both there exactly when a publish stopped between those two renames.
type renameCommitter struct{ place }

func (r renameCommitter) prepare(ctx context.Context, c *commit) error {
	next := r.inState(storage.NextName)
	if err := r.fsys.RemoveAll(ctx, next); err != nil {
		return err
	}
	if err := r.copyStaged(ctx, c, next); errors.Is(err, fs.ErrExist) {
		return mergedNames(c.manifest)
	} else if err != nil {
		return err
	}
	folders := []string{next}
	for name, isFolder := range c.manifest.names() {
		if isFolder {
			folders = append(folders, storage.Join(next, name))
		}
	}
	if len(folders) > 1 {
		if made, err := r.countFolders(ctx, next); err != nil {
			return err
		} else if made < len(folders) {
			return mergedNames(c.manifest)
		}
	}
	if err := writeManifest(ctx, r.fsys, storage.Join(next, storage.ManifestName), c.manifest); err != nil {
		return err
	}
	return storage.ForEach(ctx, folders, r.fsys.SyncDir)
}

// countFolders counts dir and the folders below it.
func (r renameCommitter) countFolders(ctx context.Context, dir string) (int, error) {
	folders := map[string]bool{}
	_, err := r.fsys.List(ctx, dir, storage.Filter{Keep: func(name string, isFolder bool) bool {
		if isFolder {
			folders[name] = true
		}
		return isFolder
	}})
	return 1 + len(folders), err
}

// mergedNames is the error for a file system that takes two of the output's names for one, as macOS's does if they
// differ only in letter case or in how an accent is encoded.
func mergedNames(m *manifest) error {
	which, seen := "two of the output's names", map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.names())) {
		folded := cases.Fold().String(norm.NFD.String(name))
		if alike, taken := seen[folded]; taken {
			which = fmt.Sprintf("%q and %q", alike, name)
			break
		}
		seen[folded] = name
	}
	return fmt.Errorf("this file system takes %s for the same name; have the job spell them alike, or write to a case-sensitive volume", which)
}

func (r renameCommitter) publish(ctx context.Context, c *commit, _ storage.Lock) error {
	ctx = context.WithoutCancel(ctx)
	undo, err := r.moveIn(ctx, c.earlier != nil)
	if err == nil {
		parent, _ := storage.Split(r.dir)
		if err = r.fsys.SyncDir(ctx, parent); err == nil {
			return nil
		}
		err = errors.Join(err, undo(ctx, r.dir, r.inState(storage.NextName)))
	}
	return errors.Join(err, r.rollBack(ctx))
}

// move is Rename or Exchange.
type move func(ctx context.Context, from, to string) error

// moveIn puts the next output in place, and returns the kind of move that takes it out again.
func (r renameCommitter) moveIn(ctx context.Context, replace bool) (move, error) {
	next := r.inState(storage.NextName)
	if replace {
		if err := r.fsys.Exchange(ctx, next, r.dir); !errors.Is(err, errors.ErrUnsupported) {
			return r.fsys.Exchange, err
		}
		if err := r.fsys.Rename(ctx, r.dir, r.inState(storage.EarlierName)); err != nil {
			return nil, err
		}
	}
	return r.fsys.Rename, r.fsys.Rename(ctx, next, r.dir)
}

func (r renameCommitter) rollBack(ctx context.Context) error {
	for _, name := range []string{storage.EarlierName, storage.NextName} {
		_, err := r.fsys.Stat(ctx, storage.Join(r.inState(name), storage.ManifestName))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := r.fsys.Rename(ctx, r.inState(storage.EarlierName), r.dir); err != nil {
		return fmt.Errorf("putting the earlier output back: %w", err)
	}
	return nil
}
