package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/storage"
)

// probeName is an empty file in each staging folder.
const probeName = "probe"

// stagedName matches the names that CreatePart gives.
var stagedName = regexp.MustCompile(`^\d+\.\d+-\d+-[0-9a-f]{32}$`)

// StateDir returns the hidden folder that holds the lock and the staged parts of the output dir. For a local output
// it lies beside dir, on the same file system.
func StateDir(dir string) string {
	return storage.StateDir(resolved(dir))
}

// checkStateDir refuses a link, which would lead to somebody's own folder.
func checkStateDir(state string) error {
	if info, err := os.Lstat(state); err == nil && !info.IsDir() {
		return storage.InTheWay(state)
	}
	return nil
}

// inventory is what a state folder holds under Thresh's names.
//
// A job writes its probe before it makes "next" or "earlier", and removes it after them. So a probe shows that those
// two are Thresh's, even if a kill has left them without their manifests.
type inventory struct {
	probed  bool
	commits map[string]bool // of "next" and "earlier", those that are there: whether each is a folder
	staging map[string]*stagingFolder
}

type stagingFolder struct {
	ours      []string // paths within the state folder
	hasOthers bool
}

func (p place) takeInventory(ctx context.Context) (*inventory, error) {
	found := &inventory{commits: map[string]bool{}, staging: map[string]*stagingFolder{}}
	_, err := p.fsys.List(ctx, p.state, storage.Filter{Keep: func(name string, isFolder bool) bool {
		folder, base := storage.Split(name)
		switch staging := found.staging[folder]; {
		case name == storage.NextName || name == storage.EarlierName:
			found.commits[name] = isFolder
		case folder == "" && isFolder && strings.HasPrefix(name, storage.StagingPrefix):
			if found.staging[name] == nil {
				found.staging[name] = &stagingFolder{}
			}
			return true
		case staging == nil:
		case !isFolder && (base == probeName || stagedName.MatchString(base)):
			staging.ours, found.probed = append(staging.ours, name), found.probed || base == probeName
		default:
			staging.hasOthers = true
		}
		return false
	}})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return found, err
}

// checkCommitsAreOurs fails unless Thresh made "next" and "earlier", with all that they hold.
func (p place) checkCommitsAreOurs(ctx context.Context, found *inventory) error {
	for _, name := range slices.Sorted(maps.Keys(found.commits)) {
		path, isFolder := p.inState(name), found.commits[name]
		manifestPath := path // in a bucket, "next" is a bare manifest
		if isFolder {
			manifestPath = storage.Join(path, storage.ManifestName)
		}
		m, err := readManifest(ctx, p.fsys, manifestPath)
		switch {
		case err != nil && !errors.Is(err, errBadManifest):
			return err
		case m == nil && (!found.probed || !isFolder):
			return storage.InTheWay(path)
		case m == nil || !isFolder:
			continue
		}
		// A file that was put in the output at the last moment has been moved here with it.
		if foreign, err := p.findForeign(ctx, path, m); err != nil {
			return err
		} else if foreign != "" {
			return fmt.Errorf("%s holds %q, which Thresh did not write and will not delete; move it elsewhere", path, foreign)
		}
	}
	return nil
}

// clearState removes what commits and attempts have left in the state folder, but for the staging folder spared.
func (p place) clearState(ctx context.Context, spared string) error {
	found, err := p.takeInventory(ctx)
	if err == nil {
		err = p.checkCommitsAreOurs(ctx, found)
	}
	if err != nil {
		return err
	}
	unwanted := slices.Sorted(maps.Keys(found.commits))
	for _, name := range slices.Sorted(maps.Keys(found.staging)) {
		switch staging := found.staging[name]; {
		case p.inState(name) == spared:
		case staging.hasOthers:
			unwanted = append(unwanted, staging.ours...)
		default:
			unwanted = append(unwanted, name)
		}
	}
	for _, name := range unwanted {
		if err := p.fsys.RemoveAll(ctx, p.inState(name)); err != nil {
			return err
		}
	}
	return nil
}
