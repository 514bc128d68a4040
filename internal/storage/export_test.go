package storage

import (
	"slices"
	"testing"
)

// RegisterSchemeFor is RegisterScheme for the length of one test, which must not be parallel.
func RegisterSchemeFor(t *testing.T, scheme string) {
	before := slices.Clone(schemes)
	t.Cleanup(func() { schemes = before })
	RegisterScheme(scheme)
}
