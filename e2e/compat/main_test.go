// Package compat tests that what was written for an earlier release, or for the MIT lab, still works: command lines, a
// program's own flags, stored files, and each year's layout of the lab.
package compat

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
