// Package repo tests the repository itself: that imports follow the layers, that the manual and the help match the
// program, and that the README's steps install it.
package repo

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
