package output

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

const (
	manifestFormat  = "thresh-output"
	manifestVersion = 1
)

var errBadManifest = errors.New("not a manifest that this Thresh can read")

// manifest is the content of _SUCCESS.
type manifest struct {
	Format   string  `json:"format"`
	Version  int     `json:"version"`
	Job      string  `json:"job"`
	Parts    []entry `json:"parts"` // in byte order of name
	Rejected *entry  `json:"rejected,omitempty"`
	Notes
}

// Notes is what a manifest says for the sake of later jobs.
type Notes struct {
	Table       plan.Table  `json:"table,omitzero"`
	LaterInputs LaterInputs `json:"later_inputs,omitzero"`
	// Submission is the id that a cluster knew the job by, for whoever asks after the cluster has forgotten it.
	Submission string `json:"submission,omitempty"`
}

// LaterInputs lists the inputs that the job's id says nothing of, because the job named them after its start.
type LaterInputs struct {
	Names  []string `json:"names"`
	Digest string   `json:"digest"`
}

// manifestOf is readManifest for the output dir.
func manifestOf(ctx context.Context, fsys storage.Reader, dir string) (*manifest, error) {
	return readManifest(ctx, fsys, storage.Join(dir, storage.ManifestName))
}

// NotesOf returns the notes in the manifest of the output dir. They are zero if it has no manifest that can be read.
func NotesOf(ctx context.Context, fsys storage.Reader, dir string) (notes Notes, found bool) {
	if m, _ := manifestOf(ctx, fsys, dir); m != nil {
		return m.Notes, true
	}
	return notes, false
}

// RecordsOf is how many records the output dir has, and how many were rejected, by its manifest.
func RecordsOf(ctx context.Context, fsys storage.Reader, dir string) (records, rejected int64, _ error) {
	m, err := manifestOf(ctx, fsys, dir)
	if m == nil {
		return 0, 0, err
	}
	summary := m.summary()
	return summary.Records, summary.Rejected, nil
}

// CopyParts writes the parts of the output dir to w, one after another.
func CopyParts(ctx context.Context, fsys storage.Reader, dir string, w io.Writer) error {
	m, err := manifestOf(ctx, fsys, dir)
	if m == nil {
		return cmp.Or(err, fmt.Errorf("%s has no manifest", dir))
	}
	for i := 0; i < len(m.Parts) && err == nil; i++ {
		_, err = storage.CopyTo(ctx, fsys, w, storage.Join(dir, m.Parts[i].Name))
	}
	return err
}

type entry struct {
	Name     string `json:"name"`
	Bytes    int64  `json:"bytes"`
	Records  int64  `json:"records"`
	Checksum string `json:"checksum"`
}

// files is all that belongs in the output, apart from the manifest. A nil manifest has none.
func (m *manifest) files() []entry {
	switch {
	case m == nil:
		return nil
	case m.Rejected == nil:
		return m.Parts
	}
	return append(slices.Clip(m.Parts), *m.Rejected)
}

// names tells, for each file of the output and each folder above one, whether it is a folder.
func (m *manifest) names() map[string]bool {
	isFolder := map[string]bool{}
	for _, file := range m.files() {
		isFolder[file.Name] = false
		for dir, _ := storage.Split(file.Name); dir != ""; dir, _ = storage.Split(dir) {
			isFolder[dir] = true
		}
	}
	return isFolder
}

// encode returns what json.MarshalIndent would, and a newline. It marshals the parts one at a time, since
// MarshalIndent holds three copies of its result, which with 100,000 parts would be the peak of the job's memory.
func (m *manifest) encode() ([]byte, error) {
	frame := *m
	frame.Parts = m.Parts[:0]
	text, err := json.MarshalIndent(frame, "", "  ")
	if err != nil || len(m.Parts) == 0 {
		return append(text, '\n'), err
	}
	const opening = `"parts": [` // cannot occur within a string, where quotes are escaped
	inside := bytes.Index(text, []byte(opening)) + len(opening)

	const usualEntry = 128 // bytes, without the name
	size := len(text) + len(m.Parts)*usualEntry
	for _, part := range m.Parts {
		size += len(part.Name)
	}
	data := append(make([]byte, 0, size), text[:inside]...)
	separator := "\n    "
	for _, part := range m.Parts {
		encoded, err := json.MarshalIndent(part, "    ", "  ")
		if err != nil {
			return nil, err
		}
		data, separator = append(append(data, separator...), encoded...), ",\n    "
	}
	return fmt.Appendf(data, "\n  %s\n", text[inside:]), nil
}

func (m *manifest) validate() error {
	seen := make(map[string]bool, len(m.Parts))
	for _, part := range m.Parts {
		if err := checkPartName(part.Name); err != nil {
			return err
		}
		if seen[part.Name] {
			return fmt.Errorf("two parts are named %q", part.Name)
		}
		seen[part.Name] = true
	}
	if m.Rejected != nil && m.Rejected.Name != plan.RejectedName {
		return fmt.Errorf("the rejected records are in %q, not %s", m.Rejected.Name, plan.RejectedName)
	}
	for _, file := range m.files() {
		if file.Bytes < 0 || file.Records < 0 {
			return fmt.Errorf("%q has a negative size", file.Name)
		}
	}
	return nil
}

func checkPartName(name string) error {
	if !fs.ValidPath(name) || strings.ContainsRune(name, 0) {
		return fmt.Errorf("the part name %q is not a UTF-8 path inside the output", name)
	}
	if slices.ContainsFunc(strings.Split(name, "/"), storage.IsHidden) {
		return fmt.Errorf("the part name %q has a leading _ or . that would hide it from the next job", name)
	}
	return nil
}

func parseManifest(data []byte) (*manifest, error) {
	// The header is read apart, since a later version may give the other fields new shapes.
	var header struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	if json.Unmarshal(data, &header) != nil || header.Format != manifestFormat || header.Version < 1 {
		return nil, fmt.Errorf("%w: it is damaged, or another program wrote it", errBadManifest)
	}
	if header.Version > manifestVersion {
		return nil, fmt.Errorf("%w: it has version %d, and the newest known is %d",
			errBadManifest, header.Version, manifestVersion)
	}
	m := new(manifest)
	err := json.Unmarshal(data, m)
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadManifest, err)
	}
	return m, nil
}

// readManifest returns nil if there is no file at path.
func readManifest(ctx context.Context, fsys storage.Reader, path string) (*manifest, error) {
	if storage.IsHTTP(path) { // a server is asked only for what the user has named
		return nil, nil
	}
	data, err := storage.ReadFile(ctx, fsys, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m, err := parseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func writeManifest(ctx context.Context, fsys storage.FS, path string, m *manifest) error {
	data, err := m.encode()
	if err != nil {
		return err
	}
	return fsys.WriteNew(ctx, path, data)
}
