package hadoop

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// environment returns a script.Job's Env, and the Around that makes the folders which it names.
func (c *conf) environment(cmdenv []string) (func(*task.Attempt, *plan.Range) []string, func(*task.Outputs, func() error) error) {
	limit := c.number("stream.jobconf.truncate.limit", -1, -1, math.MaxInt32)
	byLines := c.inputFormat() == nLineInput
	return func(a *task.Attempt, input *plan.Range) []string {
		values := maps.Clone(c.values)
		maps.Copy(values, taskKeys(a, input, byLines))
		var env []string
		for _, key := range slices.Sorted(maps.Keys(values)) {
			value := values[key]
			if limit >= 0 && int64(len(value)) > limit {
				chars := []rune(value)
				value = string(chars[:min(int64(len(chars)), limit)])
			}
			env = append(env, variableName(key)+"="+value)
			if old, ok := oldNames[key]; ok {
				env = append(env, variableName(old)+"="+value)
			}
		}
		for word := range strings.SplitSeq(strings.Join(cmdenv, " "), " ") { // Hadoop keeps them all in one text
			if strings.IndexByte(word, '=') > 0 {
				env = append(env, word)
			}
		}
		return append(env, "TMPDIR="+folderOf(a, "tmp"))
	}, withFolders
}

func variableName(key string) string {
	return strings.Map(func(char rune) rune {
		if '0' <= char && char <= '9' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' {
			return char
		}
		return '_'
	}, key)
}

func isMapTask(a *task.Attempt) bool { return a.Env().Plan.Stages[a.Task().Stage].Kind != plan.Reduce }

// taskKeys is the keys that differ from one attempt to the next.
func taskKeys(a *task.Attempt, input *plan.Range, byLines bool) map[string]string {
	layout := &a.Env().Plan
	job := fmt.Sprintf("%013d_0001", xxh3.HashString(layout.Staging[0])%1e13) // that folder is named after the job
	side := "r"
	if isMapTask(a) {
		side = "m"
	}
	name := fmt.Sprintf("%s_%s_%06d", job, side, a.Task().Index)
	keys := map[string]string{
		"mapreduce.job.id":          "job_" + job,
		"mapreduce.job.local.dir":   folderOf(a, "local"),
		"mapreduce.task.id":         "task_" + name,
		"mapreduce.task.attempt.id": fmt.Sprintf("attempt_%s_%d", name, uint64(a.ID())),
		"mapreduce.task.partition":  strconv.Itoa(a.Task().Index),
		"mapreduce.task.ismap":      strconv.FormatBool(isMapTask(a)),
		"mapreduce.task.output.dir": folderOf(a, "output"),
	}
	if input != nil {
		uri := input.File.Path
		if !storage.IsURL(uri) {
			uri = "file:" + uri
		}
		start, end := fromRange(*input, byLines)
		keys["mapreduce.map.input.file"] = uri
		keys["mapreduce.map.input.start"] = strconv.FormatInt(start, 10)
		keys["mapreduce.map.input.length"] = strconv.FormatInt(end-start, 10)
	}
	return keys
}

func folderOf(a *task.Attempt, name string) string {
	return filepath.Join(a.Env().Scratch, "attempt-"+a.ID().String(), name)
}

// withFolders gives an attempt its folders, and adds what its scripts left in one of them to the output.
func withFolders(out *task.Outputs, run func() error) error {
	a := out.Attempt
	defer os.RemoveAll(folderOf(a, "")) //nolint:errcheck // else it goes with the worker's folder
	for _, name := range []string{"tmp", "local", "output"} {
		if err := os.MkdirAll(folderOf(a, name), 0o777); err != nil {
			return err
		}
	}
	if err := cmp.Or(run(), a.Err()); err != nil || a.Env().Plan.Sinks[0].Path == "" { // a replay has no output
		return err
	}
	left := os.DirFS(folderOf(a, "output"))
	return fs.WalkDir(left, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := left.Open(name)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // only read
		return out.AddFile(name, file)
	})
}
