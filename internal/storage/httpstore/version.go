package httpstore

import (
	"crypto/rand"
	"strings"

	"github.com/thresh/thresh/internal/plan"
)

// A file's Version is its validator: the ETag or, without one, the time of its last change. Every response must have the same.
// The Version starts with plan.InOnePiece if one task must read the whole file.

// noValidator starts a random one, for a file that has none. A later run then never takes that for the same file.
const noValidator = "none:"

func (a answer) version() string {
	switch {
	case isStrong(a.etag) && a.ranged && a.size != unknown:
		return a.etag
	case a.etag != "":
		return plan.InOnePiece + a.etag
	case a.modified != "" && !a.madeNow:
		return plan.InOnePiece + a.modified
	}
	return plan.InOnePiece + noValidator + rand.Text()
}

func validatorOf(file plan.File) string { return strings.TrimPrefix(file.Version, plan.InOnePiece) }

// isStrong reports whether a validator promises the very same bytes, so that a download may go on after a break.
func isStrong(validator string) bool { return strings.HasPrefix(validator, `"`) }

// differsFrom reports whether the file is no longer as it was listed.
func (a answer) differsFrom(file plan.File) bool {
	if a.size != unknown && a.size != file.Size {
		return true
	}
	listed := validatorOf(file)
	return !a.pastTheEnd && !strings.HasPrefix(listed, noValidator) && listed != a.etag && listed != a.modified
}
