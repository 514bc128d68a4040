package threshtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/listing"
)

// pause is a point at which a job's function had stopped, with what it was then given, if anything.
type pause struct {
	kind         flow.PauseKind
	place, shape string
	answer       []byte
}

// pauses is those of one trial, in order.
type pauses []pause

func (p *pauses) add(at flow.Pause, answer []byte) {
	*p = append(*p, pause{at.Kind, at.Place, at.Shape, answer})
}

// decided gives a later trial the values of this one's Decides, which are free to be random.
func (p pauses) decided(at flow.Pause) ([]byte, bool) {
	if at.Answers >= len(p) || p[at.Answers].kind != at.Kind || p[at.Answers].place != at.Place {
		return nil, false
	}
	return p[at.Answers].answer, true
}

// difference names the first Collect that returned other records than it did in want, if there is one.
func (p pauses) difference(want pauses) string {
	for i := range min(len(p), len(want)) {
		if p[i].place == want[i].place && !bytes.Equal(p[i].answer, want[i].answer) {
			return "the Collect at " + p[i].place + " returned other records"
		}
	}
	return ""
}

// replay builds the job again as a worker would, from the answers alone, and fails if it comes out differently.
func (p pauses) replay(ctx context.Context, config driver.Config) (err error) {
	building, err := flow.Start(ctx, config.Spec, &listing.Listing{FS: storage.Local{}}, config.Budget())
	defer func() { err = errors.Join(err, building.Stop(ctx, nil), building.CleanUp()) }()
	for _, then := range p {
		if err == nil && building.Shape != then.shape {
			err = errors.New("it had built another plan")
		}
		if err != nil {
			return fmt.Errorf("the job's function does not do the same in every process: run again with the same results, by %s: %w", then.place, err)
		}
		if then.kind != flow.Returned {
			err = building.Resume(ctx, then.answer)
		}
	}
	return nil
}
