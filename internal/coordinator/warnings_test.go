package coordinator

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/plan"
)

func TestWarningsAreNeitherRepeatedNorEndless(t *testing.T) {
	var log strings.Builder
	c := New(Config{Round: Round{Plan: &plan.Plan{}}, Epoch: 1, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for i := range 1000 {
		file := fmt.Sprint("file", i/2)
		c.warn([]plan.Warning{{File: file, Place: fmt.Sprint(file, ":", i), Reason: "odd"}})
	}
	if got := log.String(); strings.Count(got, "odd") != plan.WarnedFiles+1 || !strings.Contains(got, "file4:8: odd") || !strings.Contains(got, "more files") {
		t.Errorf("for one reason:\n%s", got)
	}
	for i := range 1000 {
		c.warn([]plan.Warning{{Reason: fmt.Sprint("reason ", i)}})
	}
	if got := log.String(); strings.Count(got, "reason ") != maxReasons-1 || strings.Count(got, "more warnings") != 1 {
		t.Errorf("for many reasons:\n%s", got)
	}
}
