// Package faults tests what a job does when something goes wrong: processes are killed or stall, user code fails,
// files are damaged, or a disk fills up. It also tests --resume. The guarantees are in docs/fault-tolerance.md.
package faults

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
