package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// table returns the figures as Markdown.
func (f *figures) table() string {
	if len(f.Results) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("| Workload | Input | Against | Pairs | Thresh | Other | Ratio | Thresh RSS | Other RSS | Target |\n")
	b.WriteString("|---|--:|---|--:|--:|--:|---|--:|--:|---|\n")
	for _, r := range f.Results {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(r.cells(), " | "))
	}
	fmt.Fprintf(&b, "\n%s; scale %g. Times and ratios are medians. RSS is the highest peak of any one process,\n", f.Machine, f.Scale)
	b.WriteString("or for py-* the sum of all the peaks. On Linux it cannot read lower than the benchmark's own, about 10 MiB.\n")
	return b.String()
}

func (r result) cells() []string {
	subject, against := summary(r.Subject), r.Against
	for _, other := range r.Slower {
		against += fmt.Sprintf(" (%s: %s)", other.Label, seconds(summary(other.Samples).Seconds))
	}
	if r.Missing != "" {
		against += " (not checked: " + r.Missing + ")"
	}
	otherTime, ratio, otherRSS := "–", "–", "–"
	if len(r.Baseline) > 0 {
		other := summary(r.Baseline)
		otherTime, otherRSS = seconds(other.Seconds), mebibytes(other.RSS)
		ratio = fmt.Sprintf("%.2f× as fast", r.speedup())
		if r.Target.Cost != 0 {
			ratio = fmt.Sprintf("%.2f× the time", r.cost())
		}
	}
	return []string{
		r.Workload, humanize.Bytes(uint64(r.InputBytes)), against, fmt.Sprint(len(r.Subject)),
		seconds(subject.Seconds), otherTime, ratio, mebibytes(subject.RSS), otherRSS, strings.Join(r.verdicts(), "; "),
	}
}

// verdicts states each part of the target that could be judged, and whether it was met.
func (r result) verdicts() []string {
	var verdicts []string
	judge := func(met bool, format string, args ...any) {
		outcome := ": **missed**"
		if met {
			outcome = ": met"
		}
		verdicts = append(verdicts, fmt.Sprintf(format, args...)+outcome)
	}
	t, subject := r.Target, summary(r.Subject)
	if t.Speedup != 0 && len(r.Baseline) > 0 {
		judge(r.speedup() >= t.Speedup, "≥ %g×", t.Speedup)
	}
	if t.Cost != 0 && len(r.Baseline) > 0 {
		judge(r.cost() <= t.Cost, "≤ %g×", t.Cost)
	}
	if t.Seconds != 0 {
		judge(subject.Seconds < t.Seconds, "under %s", seconds(t.Seconds))
	}
	if t.MiB != 0 {
		judge(subject.RSS < t.MiB<<20, "under %d MiB", t.MiB)
	}
	if t.Scratch != 0 {
		share := float64(subject.Scratch) / float64(r.InputBytes)
		judge(share <= t.Scratch, "scratch (%.2f× the input) ≤ %g×", share, t.Scratch)
	}
	return verdicts
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.0f ms", s*1000)
	}
	return fmt.Sprintf("%.2f s", s)
}

func mebibytes(n int64) string { return fmt.Sprintf("%.0f MiB", float64(n)/(1<<20)) }
