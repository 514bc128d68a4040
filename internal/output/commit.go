package output

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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

// commit is one change of an output.
type commit struct {
	manifest *manifest
	staged   map[string]string // by final name: where the file lies now
	earlier  *manifest         // of the output to replace, or nil
}

// place is where an output and its state lie.
type place struct {
	fsys       storage.FS
	dir, state string
}

func (p place) inOutput(name string) string { return storage.Join(p.dir, name) }
func (p place) inState(name string) string  { return storage.Join(p.state, name) }

// copyStaged gives the staged files their final names in dir.
func (p place) copyStaged(ctx context.Context, c *commit, dir string) error {
	return forEach(ctx, c.manifest.files(), func(ctx context.Context, file entry) error {
		return p.fsys.Copy(ctx, c.staged[file.Name], storage.Join(dir, file.Name))
	})
}

// assemble checks the parts and makes their manifest.
func (o *Output) assemble(ctx context.Context, parts []plan.Part) (*commit, error) {
	if err := forEach(ctx, parts, o.checkStaged); err != nil {
		return nil, err
	}
	m := &manifest{Format: manifestFormat, Version: manifestVersion, Job: o.job, Parts: []entry{}}
	c := &commit{manifest: m, staged: make(map[string]string, len(parts))}
	var rejected []plan.Part
	for _, part := range parts {
		if part.Name == RejectedName {
			rejected = append(rejected, part)
		} else {
			m.Parts = append(m.Parts, c.add(part))
		}
	}
	slices.SortFunc(m.Parts, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	if len(rejected) > 0 {
		joined, err := o.joinRejected(ctx, rejected)
		if err != nil {
			return nil, err
		}
		m.Rejected = new(c.add(joined))
	}
	return c, m.validate()
}

func (c *commit) add(part plan.Part) entry {
	c.staged[part.Name] = part.Staged
	return entryOf(part)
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
	w, err := CreatePart(ctx, o.fsys, PartSpec{Staging: o.Staging(), Name: RejectedName, Durability: storage.Durable})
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

// filesAtOnce hides the latency of an object store or a network file system.
const filesAtOnce = 16

// forEach runs do on several items at once, until one fails.
func forEach[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, item := range items {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			// Requests under way run to their end: one that was cancelled could still land after a roll-back.
			return do(ctx, item)
		})
	}
	return group.Wait()
}
