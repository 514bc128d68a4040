package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/thresh/thresh/internal/storage"
)

// copyCommitter is for object stores, which cannot rename. It copies the parts into the output while that has no
// manifest, and writes the manifest last.
//
// Before it touches the output, it saves an earlier one as "earlier" in the state folder, and the new manifest as
// "next". So "next" without a manifest in the output means that a publish was cut short, and says what to remove.
type copyCommitter struct{ place }

func (p copyCommitter) prepare(ctx context.Context, c *commit) error {
	saved := p.inState(storage.EarlierName)
	if err := p.fsys.RemoveAll(ctx, saved); err != nil || c.earlier == nil {
		return err
	}
	return p.copyOutput(ctx, c.earlier, p.dir, saved)
}

// copyOutput copies as much of an output as there is: one that has lost a part can still be replaced.
func (p copyCommitter) copyOutput(ctx context.Context, m *manifest, from, to string) error {
	err := storage.ForEach(ctx, m.files(), func(ctx context.Context, file entry) error {
		err := p.fsys.Copy(ctx, storage.Join(from, file.Name), storage.Join(to, file.Name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return writeManifest(ctx, p.fsys, storage.Join(to, storage.ManifestName), m)
}

func (p copyCommitter) publish(ctx context.Context, c *commit, lock storage.Lock) error {
	// From here an interrupt would cost as much to undo as the rest does to finish.
	ctx = context.WithoutCancel(ctx)
	err := p.replace(ctx, c, lock)
	if err == nil || lock.Check(ctx) != nil {
		return err
	}
	// The request that seemed to fail may have written the manifest.
	if m, _ := readManifest(ctx, p.fsys, p.inOutput(storage.ManifestName)); m != nil && m.Job == c.manifest.Job {
		return nil
	}
	return errors.Join(err, p.rollBack(ctx))
}

func (p copyCommitter) replace(ctx context.Context, c *commit, lock storage.Lock) error {
	if err := writeManifest(ctx, p.fsys, p.inState(storage.NextName), c.manifest); err != nil {
		return err
	}
	if c.earlier != nil {
		if err := p.fsys.RemoveAll(ctx, p.inOutput(storage.ManifestName)); err != nil {
			return err
		}
		stale := slices.DeleteFunc(slices.Clone(c.earlier.files()), func(file entry) bool { return c.hasFile(file.Name) })
		if err := p.remove(ctx, stale); err != nil {
			return err
		}
	}
	if err := p.copyStaged(ctx, c, p.dir); err != nil {
		return err
	}
	if err := lock.Check(ctx); err != nil {
		return err
	}
	return writeManifest(ctx, p.fsys, p.inOutput(storage.ManifestName), c.manifest)
}

func (p copyCommitter) rollBack(ctx context.Context) error {
	next, err := readManifest(ctx, p.fsys, p.inState(storage.NextName))
	if next == nil {
		return err
	}
	if _, err = p.fsys.Stat(ctx, p.inOutput(storage.ManifestName)); errors.Is(err, fs.ErrNotExist) {
		err = p.restore(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("undoing an unfinished commit: %w", err)
	}
	return p.fsys.RemoveAll(ctx, p.inState(storage.NextName))
}

func (p copyCommitter) restore(ctx context.Context, unfinished *manifest) error {
	if err := p.remove(ctx, unfinished.files()); err != nil {
		return err
	}
	saved := p.inState(storage.EarlierName)
	earlier, err := readManifest(ctx, p.fsys, storage.Join(saved, storage.ManifestName))
	if earlier == nil {
		return err
	}
	return p.copyOutput(ctx, earlier, saved, p.dir)
}

func (p copyCommitter) remove(ctx context.Context, files []entry) error {
	return storage.ForEach(ctx, files, func(ctx context.Context, file entry) error {
		return p.fsys.RemoveAll(ctx, p.inOutput(file.Name))
	})
}
