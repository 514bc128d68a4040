package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/listing"
)

// listedFlag carries the text of --inputs-from to the workers, which may not see that file, or not the same.
const listedFlag = "thresh-listed-inputs"

// maxList keeps the command line that workers are sent well below the limit on messages.
const maxList = 32 << 20

// listedInputs returns the inputs that --inputs-from names, and adds them to what workers are told.
func (j *jobFlags) listedInputs(ctx context.Context, config *driver.Config) ([]string, error) {
	switch isStream := storage.IsStream(j.inputsFrom); {
	case j.listed != "":
		return strings.Split(j.listed, "\n"), nil
	case isStream && (j.cluster == onSlurm && j.detach || j.cluster == onKubernetes && !j.ships()):
		return nil, plan.Usagef("--inputs-from cannot be stdin or a pipe: the job does not run here")
	case j.cluster == onKubernetes && !j.ships(): // it is a path in the pods
		return []string{j.inputsFrom}, nil
	}
	text, err := readList(ctx, j.inputsFrom)
	if err != nil {
		return nil, fmt.Errorf("--inputs-from: %w", err)
	}
	inputs, err := parseList(text)
	if err != nil {
		return nil, plan.Usagef("--inputs-from %s %w", storage.Redacted(j.inputsFrom), err)
	}
	config.Args = append([]string{"--" + listedFlag + "=" + strings.Join(inputs, "\n")}, config.Args...)
	return inputs, nil
}

func readList(ctx context.Context, name string) (_ string, err error) {
	var list io.ReadCloser
	if !storage.IsURL(name) {
		list = listing.OpenStream(ctx, name, os.Stdin)
	} else if name, err = storage.Abs(name); err == nil {
		list, err = Files().Open(ctx, plan.File{Path: name}, 0, storage.ToEnd)
	}
	if err != nil {
		return "", err
	}
	defer list.Close()
	text, err := io.ReadAll(io.LimitReader(list, maxList+1))
	return string(text), err
}

// parseList takes a name from each line that has one, without the spaces around it.
func parseList(text string) (inputs []string, _ error) {
	switch {
	case len(text) > maxList:
		return nil, fmt.Errorf("is larger than %d MiB; name folders or globs, or run several jobs", maxList>>20)
	case strings.Contains(text, "\x00"):
		return nil, errors.New("is not plain text with a name on each line: it may be compressed, or UTF-16, or made by find -print0")
	}
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if name := strings.TrimSpace(line); name != "" {
			inputs = append(inputs, name)
		}
	}
	if inputs == nil {
		return nil, errors.New("names no input")
	}
	return inputs, nil
}
