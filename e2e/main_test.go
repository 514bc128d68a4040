// Package e2e tests the commands as their users meet them: as executables, on real files.
package e2e

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
