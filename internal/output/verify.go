package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Summary is what a manifest says of its output.
type Summary struct {
	Parts    int
	Records  int64
	Bytes    int64 // of the parts, as stored
	Rejected int64 // bad records that were skipped
}

// Verify reads the output dir and compares it with its manifest. The error has one line for each part that is
// damaged, missing or extra. Hidden files that the manifest does not list are ignored, as they are in an input.
func Verify(ctx context.Context, fsys storage.Reader, dir string) (Summary, error) {
	path, err := storage.Abs(dir)
	if err != nil {
		return Summary{}, err
	}
	m, err := manifestOf(ctx, fsys, path)
	if err != nil {
		return Summary{}, err
	} else if m == nil {
		return Summary{}, fmt.Errorf("%s is not a complete output: it has no %s (of a job with several outputs, name each one)", dir, storage.ManifestName)
	}
	extra, err := findExtra(ctx, fsys, path, m)
	if err != nil {
		return Summary{}, err
	}
	faults, err := findDamage(ctx, fsys, path, m)
	if err != nil {
		return Summary{}, err
	}
	faults = append(faults, extra...)
	if len(faults) == 0 {
		return m.summary(), nil
	}
	slices.Sort(faults)
	for i, fault := range faults {
		faults[i] = storage.Join(dir, fault)
	}
	return m.summary(), errors.New(strings.Join(faults, "\n"))
}

// Damage returns a line for each part that is missing or damaged, if the output is the one that the given job wrote.
func (o *Output) Damage(ctx context.Context, jobID string) ([]string, error) {
	m, _ := readManifest(ctx, o.fsys, o.inOutput(storage.ManifestName)) // Begin reports one that cannot be read
	if m == nil || m.Job != jobID {
		return nil, nil
	}
	faults, err := findDamage(ctx, o.fsys, o.dir, m)
	slices.Sort(faults)
	for i, fault := range faults {
		faults[i] = storage.Join(o.name, fault)
	}
	return faults, err
}

// CompareListing returns a line for each way in which the files that were listed in the folder dir differ from its
// manifest, if it has one. It goes by names and sizes, and reads no part.
func CompareListing(ctx context.Context, fsys storage.Reader, dir string, listed plan.FileList) (faults []string) {
	m, _ := manifestOf(ctx, fsys, dir) // it may be another program's
	if m == nil {
		return nil
	}
	sizes := make(map[string]int64, listed.Len())
	for _, file := range listed.All() {
		sizes[strings.TrimPrefix(file.Path, storage.Join(dir, ""))] = file.Size
	}
	for _, part := range m.Parts {
		if size, found := sizes[part.Name]; !found {
			faults = append(faults, part.Name+" is missing")
		} else if size != part.Bytes {
			faults = append(faults, fmt.Sprintf("%s has %d bytes, not %d", part.Name, size, part.Bytes))
		}
		delete(sizes, part.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		faults = append(faults, name+" has been added")
	}
	return faults
}

// findExtra and findDamage return lines that start with a file's name.
func findExtra(ctx context.Context, fsys storage.Reader, dir string, m *manifest) ([]string, error) {
	var faults []string
	known := m.names()
	_, err := fsys.List(ctx, dir, storage.Filter{Keep: func(name string, isFolder bool) bool {
		if _, base := storage.Split(name); storage.IsHidden(base) && name != plan.RejectedName {
			return false
		}
		if wantFolder, ok := known[name]; !isFolder && (!ok || wantFolder) {
			faults = append(faults, name+": extra: it is not in the manifest")
		}
		return isFolder
	}})
	return faults, err
}

func findDamage(ctx context.Context, fsys storage.Reader, dir string, m *manifest) ([]string, error) {
	var faults []string
	var mu sync.Mutex
	err := storage.ForEach(ctx, m.files(), func(ctx context.Context, file entry) error {
		if err := verifyFile(ctx, fsys, storage.Join(dir, file.Name), file); err != nil {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, file.Name+": "+err.Error())
		}
		return ctx.Err()
	})
	return faults, err
}

func verifyFile(ctx context.Context, fsys storage.Reader, path string, want entry) error {
	got := &digest{w: untilDone{ctx, io.Discard}}
	file, err := fsys.Stat(ctx, path)
	if err == nil && file.Size == want.Bytes {
		_, err = storage.CopyTo(ctx, fsys, got, file.Path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("missing")
	case err != nil:
		return fmt.Errorf("unreadable: %w", err)
	case file.Size != want.Bytes:
		return fmt.Errorf("damaged: it has %d bytes, not %d", file.Size, want.Bytes)
	case got.checksum() != want.Checksum:
		return fmt.Errorf("damaged: its checksum is %s, not %s", got.checksum(), want.Checksum)
	}
	return nil
}

// CopyPart writes a staged part to w, and then fails if that was not what its attempt had written.
func CopyPart(ctx context.Context, fsys storage.Reader, w io.Writer, part plan.Part) error {
	got := &digest{w: untilDone{ctx, w}}
	if _, err := storage.CopyTo(ctx, fsys, got, part.Staged); err != nil {
		return err
	}
	if got.bytes != part.Bytes || got.checksum() != part.Checksum {
		return fmt.Errorf("%s was damaged after it was written", part.Staged)
	}
	return nil
}

// untilDone stops writing when its context ends.
type untilDone struct {
	ctx context.Context
	to  io.Writer
}

func (u untilDone) Write(p []byte) (int, error) {
	if err := context.Cause(u.ctx); err != nil {
		return 0, err
	}
	return u.to.Write(p)
}

func (m *manifest) summary() Summary {
	s := Summary{Parts: len(m.Parts)}
	for _, part := range m.Parts {
		s.Records += part.Records
		s.Bytes += part.Bytes
	}
	if m.Rejected != nil {
		s.Rejected = m.Rejected.Records
	}
	return s
}
