package storage

import (
	"context"
	"fmt"
	"strings"
)

// These names tell a finished output from one that a job is still writing, or gave up.
const (
	// ManifestName is the file whose presence makes an output complete.
	ManifestName = "_SUCCESS"
	// InnerState is the state folder of an output in S3. It lies inside, where the job is sure to have the right to
	// write.
	InnerState = "_thresh"

	outerStateSuffix = ".thresh"
)

// The names in a state folder, which package output makes.
const (
	LockName      = "lock"
	StagingPrefix = "staging-" // and the job's id
	NextName      = "next"     // the output that is about to be published
	EarlierName   = "earlier"  // the output that is being replaced
)

// StateDir returns the hidden folder where a job keeps what it has so far of the output at the absolute path dir.
func StateDir(dir string) string {
	if IsURL(dir) {
		return Join(dir, InnerState)
	}
	parent, name := Split(dir)
	return Join(parent, "."+name+outerStateSuffix)
}

// OutputOf is the inverse of StateDir. It reports false if path is not named like a state folder.
func OutputOf(path string) (string, bool) {
	parent, name := Split(path)
	if IsURL(path) {
		return parent, name == InnerState
	}
	name, dotted := strings.CutPrefix(name, ".")
	name, suffixed := strings.CutSuffix(name, outerStateSuffix)
	return Join(parent, name), dotted && suffixed && name != ""
}

// holdsJobState reports false for a state folder that is left only because somebody else's files are in it.
func holdsJobState(ctx context.Context, fsys Reader, state string) bool {
	found := false
	_, err := fsys.List(ctx, state, Filter{Keep: func(name string, _ bool) bool {
		found = found || name == LockName || name == NextName || name == EarlierName || strings.HasPrefix(name, StagingPrefix)
		return false
	}})
	return found || err != nil
}

// unfinishedError must not suggest removing the state folder, which may hold the only whole copy of an earlier output.
func unfinishedError(input, output string) error {
	return fmt.Errorf("%s: the job that writes %s has not finished; wait for it or, if it has stopped, run it again with --resume",
		input, output)
}
