package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
)

const (
	privatePrefix = ".thresh-mr-"
	outputPrefix  = "mr-out-"
)

// privateName matches a private folder, whose id is always from rand.Text.
var privateName = regexp.MustCompile(`^` + regexp.QuoteMeta(privatePrefix) + `[A-Z2-7]{26,}$`)

// folder is the workers' shared directory, as one job uses it:
//
//	mr-X-Y, mr-out-Y
//	.thresh-mr-JOB/           private to the job, and removed at its end
//	    attempt-ID/N          the files of an attempt under way, by number
//	    claim-STAGE-TASK-K/   an attempt's folder, renamed once it finished; see claim.go
//
// Every file gets its name by a rename out of the private folder. So once that is gone, a worker that wakes up late
// can change nothing.
type folder struct {
	path     string
	identity string // the same for every worker in this folder, by whatever path it came
	private  string
	job      protocol.Job
	reducers int
}

func openFolder(job protocol.Job, reducers int) (*folder, error) {
	path, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return &folder{
		path:     path,
		identity: fmt.Sprintf("%d:%d", stat.Dev, stat.Ino),
		private:  filepath.Join(path, privatePrefix+job.ID),
		job:      job,
		reducers: reducers,
	}, nil
}

func (f *folder) attemptDir(attempt plan.AttemptID) string {
	return filepath.Join(f.private, "attempt-"+attempt.String())
}

func numbered(dir string, number int) string { return filepath.Join(dir, strconv.Itoa(number)) }

func (f *folder) intermediate(mapTask, reducer int) string {
	return filepath.Join(f.path, fmt.Sprintf("mr-%d-%d", mapTask, reducer))
}

// names lists what a task's files are to be called, by number.
func (f *folder) names(task plan.TaskID) []string {
	if task.Stage == reduceStage {
		return []string{filepath.Join(f.path, outputPrefix+strconv.Itoa(task.Index))}
	}
	names := make([]string, f.reducers)
	for reducer := range names {
		names[reducer] = f.intermediate(task.Index, reducer)
	}
	return names
}

// prepare makes the private folder, and removes those of jobs that were killed.
func (f *folder) prepare() error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if path := filepath.Join(f.path, entry.Name()); privateName.MatchString(entry.Name()) && path != f.private {
			f.retire(path)
		}
	}
	if err := os.Mkdir(f.private, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// close is for when the job has ended.
func (f *folder) close() { f.retire(f.private) }

// retire renames a private folder before it empties it: a loser could take the place of a claim that went first.
func (f *folder) retire(private string) {
	gone := filepath.Join(f.path, privatePrefix+rand.Text())
	if os.Rename(private, gone) == nil { // else another worker was quicker
		_ = os.RemoveAll(gone) // the next job tries again
	}
}

// removeSurplus removes the output of an earlier job with more reducers, which mr-out* would take for this job's.
// It spares this job's inputs.
func (f *folder) removeSurplus() error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		number, _ := strconv.Atoi(strings.TrimPrefix(entry.Name(), outputPrefix))
		if number < f.reducers || entry.Name() != outputPrefix+strconv.Itoa(number) || f.isInput(entry) {
			continue
		}
		if err := os.Remove(filepath.Join(f.path, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f *folder) isInput(entry fs.DirEntry) bool {
	file, err := os.Stat(filepath.Join(f.path, entry.Name()))
	return err == nil && slices.ContainsFunc(f.job.Args, func(name string) bool {
		input, err := os.Stat(name)
		return err == nil && os.SameFile(input, file)
	})
}
