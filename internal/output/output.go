// Package output makes a job's output appear whole or not at all.
//
// Attempts write parts into a staging folder with CreatePart, each under a name of its own. The coordinator calls
//
//	Open, Begin, [tasks run], Prepare, Publish, Close
//
// and hands Prepare only the winners' parts. Those are copied to their final names, never moved, so the process may be
// killed at any instant and the same calls made again.
package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// ErrExists means that the output's folder holds something that the job may not replace.
var ErrExists = errors.New("already exists")

// Options are the choices for one output.
type Options struct {
	Overwrite bool             // an earlier output may be replaced
	Inputs    iter.Seq[string] // absolute paths and URLs, none of which may hold the output or lie in it; may be nil
}

// Output is a folder, or a prefix in a bucket, that a job has locked in order to write its result there. Until Publish,
// all that the job writes goes to a hidden state folder, and the output itself stays as it was. Has may be called
// concurrently; the other methods may not.
type Output struct {
	place
	name      string       // as the user wrote it, for messages
	overwrite bool         // an earlier job's output may be replaced
	lock      storage.Lock // taken by Open. A lock in a bucket can expire, so it is checked again before each change
	committer committer    // renames on a local disk, and copies in a bucket
	hadJob    bool         // Open found an earlier job's staging folder

	job       string  // the job's id, from Begin on. It names the staging folder, and goes into the manifest
	next      *commit // what Publish is to publish; nil except between Prepare and Publish
	published bool    // the output holds this job's manifest, from this run or an earlier one; never unset
}

// Open locks the output dir, and undoes any commit that a killed job left half done.
func Open(ctx context.Context, fsys storage.FS, dir string, options Options) (*Output, error) {
	path, err := storage.Abs(dir)
	if err != nil {
		return nil, err
	}
	path = storage.Resolve(path)
	if err := refuseOverlap(dir, path, options.Inputs); err != nil {
		return nil, err
	}
	o := &Output{place: place{fsys, path, storage.StateDir(path)}, name: dir, overwrite: options.Overwrite}
	if storage.IsURL(path) {
		o.committer = copyCommitter{o.place}
	} else {
		o.committer = renameCommitter{o.place}
		if err := storage.CheckReplaceable(path); err != nil {
			return nil, fmt.Errorf("output %w", err)
		}
		if err := checkStateDir(o.state); err != nil {
			return nil, o.wrap(err)
		}
	}
	o.lock, err = fsys.Lock(ctx, o.inState(storage.LockName))
	if errors.Is(err, storage.ErrLocked) {
		return nil, fmt.Errorf("output %s is %w", dir, err)
	} else if err != nil {
		return nil, o.wrap(err)
	}
	if err := o.recoverState(ctx); err != nil {
		return nil, o.wrap(errors.Join(err, o.lock.Release(context.WithoutCancel(ctx))))
	}
	return o, nil
}

// CheckInputs is for inputs that were named after Open. It fails if one of them holds the output, or lies in it.
func (o *Output) CheckInputs(inputs iter.Seq[string]) error {
	return refuseOverlap(o.name, o.dir, inputs)
}

func (o *Output) recoverState(ctx context.Context) error {
	found, err := o.takeInventory(ctx)
	if err != nil {
		return err
	}
	if err := o.checkCommitsAreOurs(ctx, found); err != nil {
		return err
	}
	o.hadJob = found.probed
	return o.committer.rollBack(ctx)
}

// HadJob reports whether an earlier job had begun in the state folder, and not cleaned up.
func (o *Output) HadJob() bool { return o.hadJob }

// Begin claims the output for a job. It keeps what that job staged before, and removes what other jobs did.
func (o *Output) Begin(ctx context.Context, jobID string) error {
	o.job = jobID
	if _, err := o.inspect(ctx); err != nil {
		return err
	}
	if err := o.clearState(ctx, o.Staging()); err != nil {
		return o.wrap(err)
	}
	storage.Restrict(o.state, o.dir)
	// A probe that is there stays, since workers that outlived the coordinator are looking at it.
	if err := o.fsys.WriteNew(ctx, o.Probe().Path, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return o.wrap(err)
	}
	return nil
}

// Published reports whether the output holds this job's manifest.
func (o *Output) Published() bool { return o.published }

// Staging is the folder where this job's attempts write their parts.
func (o *Output) Staging() string { return o.inState(storage.StagingPrefix + url.PathEscape(o.job)) }

func isStaging(dir string) bool {
	state, name := storage.Split(dir)
	_, isState := storage.OutputOf(state)
	return isState && strings.HasPrefix(name, storage.StagingPrefix)
}

// Probe is an empty file that only a process which shares the output's storage can see.
func (o *Output) Probe() plan.File {
	return plan.File{Name: o.name, Path: storage.Join(o.Staging(), probeName)}
}

// Has reports whether a part that this job staged in an earlier run need not be written again. It reads all of it.
func (o *Output) Has(ctx context.Context, part plan.Part) bool {
	if o.published {
		return true
	}
	return verifyFile(ctx, o.fsys, part.Staged, entryOf(part)) == nil
}

// Prepare does all of the commit that nobody can see. Parts named plan.RejectedName are joined in the order given.
func (o *Output) Prepare(ctx context.Context, parts []plan.Part, notes Notes) error {
	if o.published {
		return nil
	}
	if err := o.lock.Check(ctx); err != nil {
		return o.wrap(err)
	}
	next, err := o.assemble(ctx, parts)
	if err != nil {
		return o.wrap(err)
	}
	next.manifest.Notes = notes
	if next.earlier, err = o.inspect(ctx); err != nil {
		return err
	}
	if err := o.committer.prepare(ctx, next); err != nil {
		return o.wrap(err)
	}
	o.next = next
	return nil
}

// Publish makes the prepared output appear. If it fails, there is no new output and an earlier one is intact; should
// the storage also fail to put that one back, Close or the next Open does.
func (o *Output) Publish(ctx context.Context) error {
	if o.published {
		return nil
	}
	next := o.next
	if next == nil {
		return o.wrap(errors.New("published before it was prepared"))
	}
	o.next = nil
	if err := o.lock.Check(ctx); err != nil {
		return o.wrap(err)
	}
	if err := o.committer.publish(ctx, next, o.lock); err != nil {
		return o.wrap(err)
	}
	o.published = true
	return nil
}

// Close releases the output. Unless keep is set, it removes what it has in the state folder, and the folder if that
// leaves it empty.
func (o *Output) Close(ctx context.Context, keep bool) error {
	ctx = context.WithoutCancel(ctx) // an interrupted job cleans up too
	var err error
	if !keep {
		err = o.removeState(ctx)
	}
	return o.wrap(errors.Join(err, o.lock.Release(ctx)))
}

func (o *Output) removeState(ctx context.Context) error {
	// Without the lock the state is another job's, and before a roll-back it may hold the only earlier output.
	if err := o.lock.Check(ctx); err != nil {
		return err
	}
	if err := o.committer.rollBack(ctx); err != nil {
		return err
	}
	return o.clearState(ctx, "")
}

func (o *Output) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("output %s: %w", o.name, err)
}
