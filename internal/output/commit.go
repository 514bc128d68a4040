package output

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// committer is a way to turn staged parts into an output. It leaves the staged parts as they are.
type committer interface {
	// prepare changes nothing outside the state folder.
	prepare(ctx context.Context, c *commit) error
	// publish makes the output appear, or rolls back.
	publish(ctx context.Context, c *commit, lock storage.Lock) error
	// rollBack undoes a publish that was cut short. If there was none, it does nothing.
	rollBack(ctx context.Context) error
}

// commit is a new version of an output, from when it is prepared until it is published.
type commit struct {
	manifest *manifest // of the new output
	staged   []string  // where each of manifest.files() lies now, in the same order
	earlier  *manifest // of the output to replace, or nil
}

// hasFile reports whether the new output has a file of that name.
func (c *commit) hasFile(name string) bool {
	if name == plan.RejectedName {
		return c.manifest.Rejected != nil
	}
	_, found := slices.BinarySearchFunc(c.manifest.Parts, name, func(e entry, name string) int { return strings.Compare(e.Name, name) })
	return found
}

// place is where an output and its state lie.
type place struct {
	fsys       storage.FS
	dir, state string // absolute, with links resolved
}

func (p place) inOutput(name string) string { return storage.Join(p.dir, name) }
func (p place) inState(name string) string  { return storage.Join(p.state, name) }

// copyStaged gives the staged files their final names in dir.
func (p place) copyStaged(ctx context.Context, c *commit, dir string) error {
	files := c.manifest.files()
	return storage.ForEachIndex(ctx, len(files), func(ctx context.Context, i int) error {
		return p.fsys.Copy(ctx, c.staged[i], storage.Join(dir, files[i].Name))
	})
}

// assemble checks the parts and makes their manifest.
func (o *Output) assemble(ctx context.Context, parts []plan.Part) (*commit, error) {
	if err := storage.ForEach(ctx, parts, o.checkStaged); err != nil {
		return nil, err
	}
	var rejected []plan.Part
	ordinary := make([]*plan.Part, 0, len(parts))
	for i, part := range parts {
		if part.Name == plan.RejectedName {
			rejected = append(rejected, part)
		} else {
			ordinary = append(ordinary, &parts[i])
		}
	}
	slices.SortFunc(ordinary, func(a, b *plan.Part) int { return strings.Compare(a.Name, b.Name) })

	m := &manifest{Format: manifestFormat, Version: manifestVersion, Job: o.job, Parts: make([]entry, 0, len(ordinary))}
	c := &commit{manifest: m, staged: make([]string, 0, len(ordinary)+1)}
	for _, part := range ordinary {
		m.Parts, c.staged = append(m.Parts, entryOf(*part)), append(c.staged, part.Staged)
	}
	if len(rejected) > 0 {
		joined, err := o.joinRejected(ctx, rejected)
		if err != nil {
			return nil, err
		}
		m.Rejected, c.staged = new(entryOf(joined)), append(c.staged, joined.Staged)
	}
	return c, m.validate()
}

func entryOf(part plan.Part) entry {
	return entry{Name: part.Name, Bytes: part.Bytes, Records: part.Records, Checksum: part.Checksum}
}

// checkStaged reads a part only if something has touched it since it was written. To read them all would cost a pass
// over the whole output.
func (o *Output) checkStaged(ctx context.Context, part plan.Part) error {
	file, err := o.fsys.Stat(ctx, part.Staged)
	if err == nil && (part.Version == "" || file.Version != part.Version || file.Size != part.Bytes) {
		err = verifyFile(ctx, o.fsys, part.Staged, entryOf(part))
	}
	if err != nil {
		return fmt.Errorf("staged %s: %w", part.Name, err)
	}
	return nil
}

// joinRejected stages the parts' concatenation as attempt zero, which no task has.
func (o *Output) joinRejected(ctx context.Context, parts []plan.Part) (plan.Part, error) {
	w, err := CreatePart(ctx, o.fsys, PartSpec{Staging: o.Staging(), Name: plan.RejectedName, Durability: storage.Durable})
	if err != nil {
		return plan.Part{}, err
	}
	defer w.Abort()
	var records int64
	for _, part := range parts {
		if err := CopyPart(ctx, o.fsys, w, part); err != nil {
			return plan.Part{}, err
		}
		records += part.Records
	}
	return w.Finish(records)
}
