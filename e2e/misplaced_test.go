package e2e

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestShuffleInsideTheOutputIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	ctl := harness.NewController(t)
	for _, shuffle := range []string{"out", "./out/shuffle/"} {
		ctl.Run(ctl.JobCommand("-o", "out", "--shuffle", shuffle)).Exits(2, "is inside the output out")
	}
	ctl.ExpectRuns("map", 0)
	ctl.Run(ctl.JobCommand("-o", "out", "--shuffle", ".")).OK()
	ctl.ExpectCorrectOutput()
}
