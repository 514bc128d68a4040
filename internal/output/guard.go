package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/thresh/thresh/internal/storage"
)

// inspect looks at what the output's folder holds now, and fails unless the job may replace all of that. It returns
// the earlier output's manifest, or nil. If the manifest is this job's own, it notes that the output is published.
func (o *Output) inspect(ctx context.Context) (*manifest, error) {
	earlier, err := readManifest(ctx, o.fsys, o.inOutput(storage.ManifestName))
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return nil, fmt.Errorf("output %s %w, and is a file", o.name, ErrExists)
	case errors.Is(err, errBadManifest):
		return nil, fmt.Errorf("output %s %w, and cannot be replaced: %w", o.name, ErrExists, err)
	case err != nil:
		return nil, o.wrap(err)
	case earlier != nil && earlier.Job == o.job:
		o.published = true
		return nil, nil
	case earlier != nil && !o.overwrite:
		return nil, fmt.Errorf("output %s %w; --overwrite replaces it", o.name, ErrExists)
	}

	foreign, err := o.findForeign(ctx, o.dir, earlier)
	switch {
	case err != nil:
		return nil, o.wrap(err)
	case foreign == "":
		return earlier, nil
	case earlier == nil:
		return nil, fmt.Errorf("output %s %w, and is neither empty nor a Thresh output: it holds %q",
			o.name, ErrExists, foreign)
	}
	return nil, fmt.Errorf("output %s %w, and holds %q, which Thresh did not write and will not delete",
		o.name, ErrExists, foreign)
}

// findForeign returns a name in the folder dir that m, which may be nil, does not account for.
func (p place) findForeign(ctx context.Context, dir string, m *manifest) (string, error) {
	known := m.names()
	if m != nil {
		known[storage.ManifestName] = false
	}
	var foreign string
	_, err := p.fsys.List(ctx, dir, storage.Filter{Keep: func(name string, isFolder bool) bool {
		if wantFolder, ok := known[name]; ok && wantFolder == isFolder {
			return isFolder
		}
		if storage.Join(dir, name) != p.state && (foreign == "" || name < foreign) {
			foreign = name
		}
		return false
	}})
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return foreign, err
}

// WrittenBy is the job whose manifest the output dir holds now, or empty if it holds none that can be read.
func WrittenBy(ctx context.Context, fsys storage.Reader, dir string) string {
	earlier, err := manifestOf(ctx, fsys, dir)
	if err != nil || earlier == nil {
		return ""
	}
	return earlier.Job
}
