package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/report"
	"github.com/thresh/thresh/internal/status/web"
)

// ErrNotAReport means that the report's file holds something else.
var ErrNotAReport = errors.New("holds something other than a report, which Thresh will not overwrite; name another file")

// errEarlierKept is no fault: a run that was refused, or found its job finished, has less to tell than the one before.
var errEarlierKept = errors.New("holds an earlier run's report, which was kept, as this run started no task")

// reportStart matches the first bytes of a report as JSON, however it is indented, and as a page.
var reportStart = regexp.MustCompile(`^\{\s*"version":\s*\d+,\s*"name":\s*".*",\s*"state":|^<!doctype html>(?s:.*)<title>Thresh</title>`)

// holdsReport fails if writing to path would destroy anything but a report.
func holdsReport(path string) (bool, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || ownStream(path) != nil {
		return false, nil //nolint:nilerr // opening it says more
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close() //nolint:errcheck // only read
	start, err := io.ReadAll(io.LimitReader(file, 4<<10))
	if err == nil && !reportStart.Match(start) {
		err = fmt.Errorf("%s %w", path, ErrNotAReport)
	}
	return err == nil, err
}

// ownStream returns stdout or stderr if path leads to it, as /dev/stdout does. Opening it anew would empty a file that
// it is redirected to.
func ownStream(path string) *os.File {
	named, err := os.Stat(path)
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, streamErr := stream.Stat(); err == nil && streamErr == nil && os.SameFile(named, info) {
			return stream
		}
	}
	return nil
}

// checkWritable leaves things as they were: an earlier report stays until there is a new one, and no empty file
// appears among the inputs.
func checkWritable(path string) error {
	if _, err := holdsReport(path); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		return errors.Join(f.Close(), os.Remove(path))
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // its reader would take a trial for an empty report
	}
	if f, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
		return err
	}
	return f.Close()
}

func writeReport(path string, job snapshot.Job) error {
	if earlier, err := holdsReport(path); err != nil {
		return err
	} else if earlier && (job.Refused || job.AlreadyDone) {
		return fmt.Errorf("%s %w", path, errEarlierKept)
	}
	encode := indented
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".html" || ext == ".htm" {
		encode = web.Standalone
	}
	data, err := encode(report.New(job))
	if err != nil {
		return err
	}
	if stream := ownStream(path); stream != nil {
		_, err = stream.Write(data)
		return err
	}
	return os.WriteFile(path, data, 0o666)
}

func indented(r report.Report) ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}
