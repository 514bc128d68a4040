package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/pprof"
	"sync"

	"github.com/google/pprof/profile"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
)

// cpuProfile gathers the CPU profiles of this process and of its workers, for one file.
type cpuProfile struct {
	path string
	own  bytes.Buffer

	mutex  sync.Mutex
	merged *profile.Profile // nil until the first is added
}

// startCPUProfile checks that the file can be written, so that this does not fail after hours of work.
func startCPUProfile(path string, job driver.Config, report string) (*cpuProfile, error) {
	switch {
	case sameFileAmong(job.Inputs, path) != "":
		return nil, plan.Usagef("%s is an input", path)
	case job.Output != "" && output.Holds(job.Output, path):
		return nil, plan.Usagef("%s is inside the output %s, which may hold only the result", path, job.Output)
	case report != "" && output.Holds(report, path):
		return nil, plan.Usagef("%s is the file of --report", path)
	}
	p := &cpuProfile{path: path}
	if err := p.checkFile(); err != nil {
		return nil, err
	}
	return p, pprof.StartCPUProfile(&p.own)
}

// checkFile refuses one that holds anything but a profile. It leaves things as they were.
func (p *cpuProfile) checkFile() error {
	const largest = 64 << 20
	info, err := os.Stat(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		return errors.Join(file.Close(), os.Remove(p.path))
	} else if err != nil {
		return err
	}
	notOurs := plan.Usagef("%s holds something other than a profile, which Thresh will not overwrite; name another file", p.path)
	if !info.Mode().IsRegular() || info.Size() > largest {
		return notOurs
	}
	file, err := os.OpenFile(p.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	if earlier, err := profile.Parse(file); info.Size() > 0 && (err != nil || earlier.PeriodType == nil || earlier.PeriodType.Type != "cpu") {
		return notOurs
	}
	return nil
}

// add is safe for concurrent use.
func (p *cpuProfile) add(data []byte) error {
	added, err := profile.ParseData(data)
	if err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.merged != nil {
		took := max(p.merged.DurationNanos, added.DurationNanos) // they ran side by side
		if added, err = profile.Merge([]*profile.Profile{p.merged, added}); err != nil {
			return err
		}
		added.DurationNanos = took
	}
	p.merged = added
	return nil
}

// finish stops profiling, and writes the file if wanted is set.
func (p *cpuProfile) finish(wanted bool) error {
	if pprof.StopCPUProfile(); !wanted {
		return nil
	}
	if err := cmp.Or(p.add(p.own.Bytes()), p.checkFile()); err != nil {
		return fmt.Errorf("no CPU profile was written: %w", err)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var data bytes.Buffer
	if err := p.merged.Write(&data); err != nil {
		return err
	}
	return os.WriteFile(p.path, data.Bytes(), 0o666)
}
