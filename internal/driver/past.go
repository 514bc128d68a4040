package driver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// past is all that a job's finished rounds have left. Nothing else passes from one round to the next.
type past struct {
	answers     []plan.Answer
	answerBytes int64
	written     []plan.Part        // of the outputs, which wait for the commit
	tables      map[int]plan.Table // how those are written, by sink
	kept        map[plan.KeptID]keptData
	keptBytes   int64
	replayed    plan.Tally // of the rounds that earlier runs finished
}

type keptData struct {
	place string
	parts []plan.Part // in order
}

// isLasting reports whether a part is needed after its round.
func isLasting(sinks []plan.Sink, part plan.Part) bool {
	sink := &sinks[part.Sink]
	return sink.Path != "" || sink.Kept != 0 && part.Name != plan.RejectedName
}

// partsOf picks out the parts of one sink, in order of their numbers.
func partsOf(all []plan.Part, sink int) (parts []plan.Part) {
	for _, part := range all {
		if part.Sink == sink && part.Name != plan.RejectedName {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b plan.Part) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return parts
}

// file takes in the parts of a round with the given sinks.
func (p *past) file(sinks []plan.Sink, parts []plan.Part) {
	for _, part := range parts {
		if sinks[part.Sink].Path != "" {
			p.written = append(p.written, part)
		}
	}
	for i, sink := range sinks {
		if sink.Path != "" && sink.Writers != nil {
			p.tables[i] = sink.Table
		} else if sink.Kept != 0 {
			p.kept[sink.Kept] = keptData{sink.Place, partsOf(parts, i)}
			p.keptBytes += bytesOf(p.kept[sink.Kept].parts)
		}
	}
}

// drop forgets kept data, and returns its parts.
func (p *past) drop(ids []plan.KeptID) (parts []plan.Part) {
	for _, id := range ids {
		parts = append(parts, p.kept[id].parts...)
		delete(p.kept, id)
	}
	p.keptBytes -= bytesOf(parts)
	return parts
}

func bytesOf(parts []plan.Part) (total int64) {
	for _, part := range parts {
		total += part.Bytes
	}
	return total
}

// files is kept data as the input of a later round.
func (k keptData) files() plan.FileList {
	var files plan.FileListBuilder
	for _, part := range k.parts {
		files.Add(plan.File{Name: "the data of Keep at " + k.place, Path: part.Staged, Size: part.Bytes})
	}
	return files.Finish()
}

// checkRoom fails if an answer of the given size would be too much, with all the others.
func (p *past) checkRoom(place string, size int64) error {
	if p.answerBytes+size <= plan.MaxAnswers {
		return nil
	}
	return fmt.Errorf("%s: the results of Collect and Decide come to more than %d MiB, which is the most for one job: "+
		"use Keep and SideInput to pass a large collection to later rounds", place, plan.MaxAnswers>>20)
}

// readAnswer puts the parts of the collected sink end to end.
func (j *job) readAnswer(ctx context.Context, parts []plan.Part) ([]byte, error) {
	if err := j.past.checkRoom(j.build.Place, bytesOf(parts)); err != nil {
		return nil, err
	}
	answer := bytes.NewBuffer(make([]byte, 0, bytesOf(parts)))
	for _, part := range parts {
		if err := output.CopyPart(ctx, j.fs, answer, part); err != nil {
			return nil, fmt.Errorf("%s: read what was collected: %w", j.build.Place, err)
		}
	}
	return answer.Bytes(), nil
}

// checkWritten fails if a finished round's part of an output is no longer as it was written, since none can be made again.
func (j *job) checkWritten(ctx context.Context, parts []plan.Part) error {
	return storage.ForEach(ctx, parts, func(ctx context.Context, part plan.Part) error {
		if folder := j.outputs.of(part.Sink); folder != nil && !folder.Has(ctx, part) {
			return fmt.Errorf("cannot resume: %s, which an earlier round wrote, is missing or damaged; without --resume the job starts afresh", part.Staged)
		}
		return nil
	})
}

// syncNames makes sure that parts which the journal is about to name will be found after a power cut.
func (j *job) syncNames(ctx context.Context, parts []plan.Part) error {
	synced := map[string]bool{}
	for _, part := range parts {
		if dir, _ := storage.Split(part.Staged); j.plan.Resumable && !synced[dir] {
			if err := j.fs.SyncDir(ctx, dir); err != nil {
				return err
			}
			synced[dir] = true
		}
	}
	return nil
}

// removeParts does what it can. The rest goes when the job ends.
func (j *job) removeParts(ctx context.Context, parts []plan.Part) {
	_ = storage.ForEach(ctx, parts, func(ctx context.Context, part plan.Part) error {
		_ = j.fs.RemoveAll(ctx, part.Staged) // a failure must not stop the others
		return nil
	})
}
