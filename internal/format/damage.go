package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/thresh/thresh/internal/plan"
)

// Damage says that a file cannot be decompressed or decoded. It is the fault that --skip-bad-files tolerates, and
// always comes wrapped in a DataError.
type Damage struct{ File, Reason string }

func (d *Damage) Error() string { return d.File + ": " + d.Reason }

func damagef(file, format string, args ...any) error {
	return &DataError{Err: &Damage{File: file, Reason: fmt.Sprintf(format, args...)}}
}

// IsDamage reports whether err is, or wraps, a Damage.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}

// A Check looks for Damage in a file before any of its records is used. That takes a pass of its own, since the
// checksum of a compressed file comes at its end.
type Check struct {
	Binary bool         // the file will be decompressed, but not decoded
	Limit  int64        // of the text that is looked at; zero for all of it
	Pulse  func() error // if set, is called for each block, and may stop the check
}

// Run returns the Damage of r's file, if r is the range that starts it. A file that can have any is read whole by that
// range, so for its other ranges Run only reports that they are empty.
func (c Check) Run(o Opener, r plan.Range) (empty bool, err error) {
	if c.Binary && !IsCompressed(r.File) {
		return false, nil
	}
	if !c.Binary && Splittable(r.File, o.Options) {
		head, err := o.readAt(r.File, 0, longestMark)
		if _, enc := byteOrderMark(head, nil); err != nil || enc == nil {
			return false, err
		}
	}
	if r.Start > 0 {
		return true, nil
	}
	var file io.ReadCloser
	if c.Binary {
		file, err = o.Bytes(r.File)
	} else {
		file, err = o.openScanner(plan.Whole(r.File), 0)
	}
	if err != nil {
		return false, err
	}
	err = c.drain(file)
	// A file that changed while it was read may look damaged, and must not be skipped for that.
	if closeErr := file.Close(); closeErr != nil {
		return false, closeErr
	}
	return false, err
}

func (c Check) drain(file io.Reader) (err error) {
	for size := int64(0); err == nil && (c.Limit == 0 || size < c.Limit); size += maxBlock {
		if _, err = io.CopyN(io.Discard, file, maxBlock); err == nil && c.Pulse != nil {
			err = c.Pulse()
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return nil
	}
	return err
}
