package driver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/thresh/thresh/internal/driver/journal"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/lockfile"
	"github.com/thresh/thresh/internal/storage/scratch"
)

// state is what lets a job be resumed: which job this is, what an earlier run of it had finished, and the journal that
// this run adds to. Until start, nothing in the journal is changed, so a run that is refused leaves it as it was.
type state struct {
	header  journal.Header   // this run's. If its Epoch is above 1, this run carries on an earlier one
	earlier journal.Contents // what the journal held. All but its header is dropped unless this run carries on from it
	path    string           // of the journal; empty if the job has none
	place   journal.Place    // at that path
	unlock  func() error     // nil if the journal lies in a local output's state folder, whose lock covers it
	journal *journal.Journal // nil until start, and if the job has none
	failed  func(error)      // is told if the journal cannot be written in the background

	// These two say how far this run came, and so whose files are there to clean up.
	begun   bool // it has claimed the outputs, and removed what other jobs had staged
	started bool // it has also written its header, if it has a journal
}

func (j *job) journalPath() (string, error) {
	switch {
	case !j.Journal || len(j.outputs) == 0 || j.build.Program.Graph.Stdout() != plan.None: // what was printed cannot be taken up again
		return "", nil
	case strings.Contains(j.State, "://"):
		dir, err := storage.Abs(j.State)
		return storage.Join(dir, journal.Name), err
	case j.State != "":
		return filepath.Abs(filepath.Join(j.State, journal.Name))
	case storage.IsURL(j.outputs[0].path):
		return filepath.Join(filepath.Dir(j.scratch.Path), "thresh-"+digestOf(j.outputs[0].path)+"-"+journal.Name), nil
	default:
		return filepath.Join(output.StateDir(j.outputs[0].path), journal.Name), nil
	}
}

// openState decides whether this run carries on an earlier one. It changes nothing that an earlier one left.
func (j *job) openState(ctx context.Context) (err error) {
	s := &j.state
	s.header = journal.Header{JobID: strings.ToLower(rand.Text()[:12]), Epoch: 1, SplitSize: j.SplitSize, Slots: j.slotsToCutFor(), BeganShared: j.Shuffle != ""}
	if s.path, err = j.journalPath(); err != nil || s.path == "" {
		return err
	}
	if s.header.Identity, err = j.identify(); err != nil {
		return err
	}
	if s.header.JobID = idPrefix(s.header.Identity) + s.header.JobID; j.Code != nil {
		s.header.Ingredients = j.Code.Ingredients
	}
	if err := j.readJournal(ctx); err != nil || !j.Resume {
		s.forgetWork()
		return err
	}

	resumed := s.header
	if earlier := s.earlier.Header; earlier.JobID != "" {
		if err := compareHeaders(earlier, s.header); err != nil {
			return err
		}
		resumed = earlier
		resumed.Epoch++
	} else if !j.mayReadStreams() {
		// The job may have been killed after it removed its journal, with nothing left to do but exit.
		if finished := output.WrittenBy(ctx, j.fs, j.outputs[0].path); isIDOf(finished, s.header.Identity) {
			resumed.JobID = finished
		}
	}
	if resumed.JobID == output.WrittenBy(ctx, j.fs, j.outputs[0].path) && j.laterInputsChanged(ctx) {
		s.forgetWork()
		return nil // it is another job, which needs --overwrite
	}
	switch faults, err := j.outputs.damage(ctx, resumed.JobID); {
	case err != nil:
		return err
	case len(faults) == 0:
		s.header = resumed
	case !j.Overwrite:
		return fmt.Errorf("the job had finished, but its output is no longer what it wrote; --overwrite writes all of it again\n%s", firstFew(faults, "\n"))
	default:
		j.Logger.Warn("the job had finished, but its output is no longer what it wrote, so it starts afresh\n" + firstFew(faults, "\n"))
		s.forgetWork()
	}
	return nil
}

func (s *state) forgetWork() { s.earlier.Answered, s.earlier.Listed, s.earlier.Winners = nil, nil, nil }

// hasPartsIn reports whether a round of an earlier run has left a part in dir.
func (s *state) hasPartsIn(dir string) bool {
	return slices.ContainsFunc(s.earlier.Answered, func(round journal.Answered) bool {
		return slices.ContainsFunc(round.Parts, func(part plan.Part) bool { return strings.HasPrefix(part.Staged, dir+"/") })
	})
}

func firstFew(items []string, separator string) string {
	const most = 5
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, separator)
}

// readJournal fails if what is at the journal's path can be neither carried on nor, without --resume, replaced.
func (j *job) readJournal(ctx context.Context) (err error) {
	s := &j.state
	s.place = journal.File(s.path)
	// Jobs with other outputs may name the same --state, and a job that is only suspended can lose its lock in a bucket.
	if j.State != "" || storage.IsURL(j.outputs[0].path) {
		if err := s.takeLock(ctx, j.fs); err != nil {
			return fmt.Errorf("journal %s: %w", s.path, err)
		}
	}
	s.earlier, err = journal.Read(s.place)
	if errors.Is(err, journal.ErrForeign) {
		// Where Thresh chose the place, a job's other traces show that this is a journal after all.
		if j.State != "" || !j.outputs[0].HadJob() {
			return storage.InTheWay(s.path)
		}
		err = fmt.Errorf("journal %s: %w: it is damaged", s.path, journal.ErrUnreadable)
	}
	switch {
	case !errors.Is(err, journal.ErrUnreadable):
		return err
	case j.Resume:
		return fmt.Errorf("cannot resume: %w; without --resume the job starts afresh", err)
	}
	return nil
}

func (s *state) takeLock(ctx context.Context, files storage.FS) error {
	path := s.path + ".lock"
	if storage.IsURL(path) {
		lease, err := files.Lock(ctx, path)
		if err == nil {
			s.place = journal.Bucket{Context: context.WithoutCancel(ctx), FS: files, Path: s.path, Lock: lease}
			s.unlock = func() error { return lease.Release(context.WithoutCancel(ctx)) }
		}
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock, err := lockfile.Take(path, 0o600)
	if err != nil {
		return err
	} else if lock.Note() != "" {
		return errors.Join(storage.InTheWay(path), lock.Unlock())
	}
	s.unlock = lock.Remove
	return nil
}

func cannotResume(why string) error {
	return fmt.Errorf("cannot resume: %s since the job began; without --resume it starts afresh", why)
}

var errStreamChanged = cannotResume("the input from stdin or a pipe has changed")

func (s *state) checkStreams(digest string) error {
	if s.header.Epoch > 1 && s.header.Identity.Streams != digest {
		return errStreamChanged
	}
	s.header.Identity.Streams = digest
	return nil
}

// start begins to change the journal, unless it has already. That is put off until there is something to record.
func (s *state) start() (err error) {
	if s.path != "" && !s.started {
		s.journal, err = journal.Start(s.place, s.earlier, s.header, s.failed)
	}
	s.started = err == nil
	return err
}

// save writes to the journal, if the job has one.
func (s *state) save(write func(*journal.Journal) error) error {
	if err := s.start(); err != nil || s.journal == nil {
		return err
	}
	return write(s.journal)
}

func (s *state) recordAnswer(answered journal.Answered) error {
	return s.save(func(to *journal.Journal) error { return to.Answer(answered) })
}

// checkListing fails if an earlier run saw other inputs at the same pause. If none came so far, it records these.
func (s *state) checkListing(now journal.Listed) error {
	i := slices.IndexFunc(s.earlier.Listed, func(earlier journal.Listed) bool { return earlier.Answers == now.Answers })
	if i < 0 {
		return s.save(func(to *journal.Journal) error { return to.List(now) })
	}
	then := s.earlier.Listed[i].Inputs
	if then.Streams != now.Inputs.Streams {
		return refusal{errStreamChanged}
	} else if err := compare(then, now.Inputs); err != nil {
		return refusal{err}
	}
	return nil
}

func (s *state) record(winner plan.Winner) {
	if s.journal != nil {
		s.journal.Record(winner)
	}
}

func (s *state) owner() scratch.Owner { return scratch.Owner{JobID: s.header.JobID, Journal: s.path} }

// close removes the journal, unless keep is set.
func (s *state) close(keep bool) error {
	var errs []error
	if s.journal != nil {
		errs = append(errs, s.journal.Close(keep))
	} else if s.place != nil && !keep {
		errs = append(errs, journal.Remove(s.place))
	}
	if s.unlock != nil {
		errs = append(errs, s.unlock())
	}
	return errors.Join(errs...)
}

// restored is the winners of earlier runs. Those whose parts are missing or damaged are to run again.
func (j *job) restored(ctx context.Context) []plan.Winner {
	winners := j.state.earlier.Winners
	if finished := english.Plural(len(winners), "task", "") + " finished"; j.plan.Round > 0 {
		j.Logger.Info(fmt.Sprintf("resuming in round %d, with %s", j.plan.Round+1, finished))
	} else if len(winners) > 0 {
		j.Logger.Info("resuming with " + finished)
	}
	if len(winners) == 0 {
		return nil
	}
	shared := j.shared.storedOutputs(ctx)
	_ = storage.ForEachIndex(context.WithoutCancel(ctx), len(winners), func(_ context.Context, i int) error { // none fails, and none is skipped
		w := &winners[i]
		w.OutputLost = !shared[w.Attempt]
		w.PartsLost = slices.ContainsFunc(w.Result.Parts, func(part plan.Part) bool { return !j.stillHas(ctx, part) })
		return nil
	})
	j.state.earlier.Winners = nil
	return winners
}

// stillHas reports whether a part that an earlier run staged can be used. One that lay in its scratch folder cannot.
func (j *job) stillHas(ctx context.Context, part plan.Part) bool {
	dir, _ := storage.Split(part.Staged)
	return dir == j.plan.Staging[part.Sink] && cmp.Or(j.outputs.of(part.Sink), j.outputs[0].Output).Has(ctx, part)
}
