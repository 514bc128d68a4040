// Package cli tests the commands as users type them, on real files: usage, inputs and outputs, sort and grep, tables,
// stream and hadoop-streaming, progress and reports, and memory limits.
package cli

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
