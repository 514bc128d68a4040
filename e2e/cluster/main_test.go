// Package cluster tests jobs that use a network: workers that join a coordinator, network partitions, S3, Slurm and
// Kubernetes. The tests that need those services, or root, are behind the build tag "services".
package cluster

import (
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
