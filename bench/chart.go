package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"strings"
)

// The chart brings its own background, so it stays legible on a page whose theme is not the system's.
const chartStyle = `<style>
text{font:13px system-ui,sans-serif;fill:#1f2328} .dim{fill:#59636e} .title{font-weight:600}
.paper{fill:#fff} .win{fill:#2f74d0} .loss{fill:#c9690e} line{stroke:#59636e;stroke-dasharray:3 3}
@media (prefers-color-scheme:dark){
text{fill:#e6edf3} .dim{fill:#9da7b3} .paper{fill:#0d1117} .win{fill:#58a0f8} .loss{fill:#e8963f} line{stroke:#9da7b3}}
</style>`

// The chart's layout, in pixels.
const (
	chartWidth = 640
	barsLeft   = 230
	barsWidth  = 350
	barsTop    = 42
	rowHeight  = 22
)

// fullBar is the speedup from which a bar grows no longer, so that one does not dwarf the rest.
const fullBar = 5

// chart draws a bar for each result whose target is a speedup, be it a win or a loss.
func (f *figures) chart() (string, error) {
	var rows []result
	longest := 1.0
	for _, r := range f.Results {
		if r.Target.Speedup != 0 && len(r.Baseline) > 0 {
			rows, longest = append(rows, r), max(longest, min(r.speedup(), fullBar))
		}
	}
	if len(rows) == 0 {
		return "", errors.New("nothing to chart: no result has both a baseline and a speedup as its target")
	}
	const title = "How many times as fast Thresh is"
	bottom, even := barsTop+len(rows)*rowHeight, barsLeft+barsWidth/longest
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, chartWidth, bottom+30)
	line(`<title>%s</title>%s`, title, chartStyle)
	line(`<rect class="paper" width="100%%" height="100%%" rx="6"/>`)
	line(`<text class="title" x="12" y="24">%s</text>`, title)
	line(`<line x1="%.1f" x2="%.1[1]f" y1="%d" y2="%d"/>`, even, barsTop-4, bottom+4)
	line(`<text class="dim" x="%.1f" y="%d" text-anchor="middle">same speed</text>`, even, bottom+19)
	for i, r := range rows {
		y, width, class := barsTop+i*rowHeight, barsWidth*min(r.speedup(), fullBar)/longest, "win"
		if r.speedup() < 1 {
			class = "loss"
		}
		line(`<text x="%d" y="%d" text-anchor="end">%s <tspan class="dim">vs %s</tspan></text>`,
			barsLeft-8, y+15, html.EscapeString(r.Workload), html.EscapeString(r.Against))
		line(`<rect class="%s" x="%d" y="%d" width="%.1f" height="15" rx="2"/>`, class, barsLeft, y+3, width)
		line(`<text x="%.1f" y="%d">%.2f×</text>`, max(barsLeft+width, even)+6, y+15, r.speedup())
	}
	line(`</svg>`)
	return b.String(), nil
}

func (f *figures) saveChart(path string) error {
	svg, err := f.chart()
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(svg), 0o644)
}
