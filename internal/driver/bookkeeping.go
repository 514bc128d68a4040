package driver

import (
	"context"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// warnOfBookkeeping names the first of a source's files that Thresh wrote for its own purposes. A folder or a quoted
// glob passes over those, but a glob that the shell expands, such as out/*, names them like any other file.
func (j *job) warnOfBookkeeping(files plan.FileList) {
	dataFolders := map[string]bool{}
	if files.Contains(isRejected) {
		dataFolders = foldersOfData(files)
	}
	for _, f := range files.All() {
		var what string
		switch {
		case f.Size == 0: // as Hadoop's _SUCCESS is, and then it adds no records
			continue
		case path.Base(f.Name) == storage.ManifestName:
			what = "the manifest of an output"
		case isRejected(f) && dataFolders[path.Dir(f.Path)]: // without the parts, it is read on purpose
			what = "the rejected records of an output"
		case strings.Contains("/"+f.Name, "/"+storage.InnerState+"-"):
			what = "a job's scratch data"
		default:
			continue
		}
		j.noteOnce(slog.LevelWarn, f.Name+" is "+what+", and is read as data; name a folder, or quote the glob, to leave such files out")
		return
	}
}

// warnOfAlteredOutputs speaks of each input folder that is an earlier job's output, but no longer as that job left it.
// Its user may have meant that, so the job goes on.
func (j *job) warnOfAlteredOutputs(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(j.inputs.Stored)) {
		files := j.inputs.Stored[name]
		dir, err := storage.Abs(name)
		if err != nil || files.Len() > 0 && !strings.HasPrefix(files.At(0).Path, storage.Join(dir, "")) { // a file or a glob
			continue
		}
		if faults := output.CompareListing(ctx, j.fs, dir, files); len(faults) > 0 {
			j.noteOnce(slog.LevelWarn, name+" differs from the output that its manifest describes:\n"+firstFew(faults, "\n"))
		}
	}
}

func isRejected(f plan.File) bool { return path.Base(f.Name) == plan.RejectedName }

// foldersOfData is the folders that have, in or below them, one of the files whose names are not hidden.
func foldersOfData(files plan.FileList) map[string]bool {
	folders := map[string]bool{}
	for _, f := range files.All() {
		if storage.IsHidden(path.Base(f.Name)) {
			continue
		}
		for dir := path.Dir(f.Path); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return folders
}
