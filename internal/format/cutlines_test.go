package format

import (
	"errors"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCutByLines(t *testing.T) {
	line := regexp.MustCompile(`([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)`)
	o := Options{LoneCR: true}
	rapid.Check(t, func(rt *rapid.T) {
		text, each := rapid.StringMatching(`[ab\r\n]{0,20}`).Draw(rt, "text"), rapid.IntRange(1, 4).Draw(rt, "lines for each")
		var all []string
		for _, found := range line.FindAllStringSubmatch(text, -1) {
			all = append(all, found[1]+found[2])
		}

		fs := newFS("list", rapid.SampledFrom([]string{"", utf8Mark}).Draw(rt, "mark")+text)
		var got [][]string
		for r, cutErr := range CutByLines(t.Context(), fs, fs.file(), o, int64(each)) {
			lines, err := fs.opener(t.Context(), o).Lines(r)
			if err := errors.Join(cutErr, err); err != nil {
				rt.Fatal(err)
			}
			var texts []string
			for line, ok := lines.Next(); ok; line, ok = lines.Next() {
				texts = append(texts, line)
			}
			got = append(got, texts)
		}
		if want := slices.Collect(slices.Chunk(all, each)); !slices.EqualFunc(got, want, slices.Equal) {
			rt.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestCutByLinesReportsAFailedRead(t *testing.T) {
	fs := newFS("list", "a\nb\nc\nd\ne\n")
	fs.failAt = 7
	var last error
	for _, err := range CutByLines(t.Context(), fs, fs.file(), Options{}, 1) {
		last = err
	}
	if !errors.Is(last, errDisk) || fs.open != 0 {
		t.Errorf("%v, with %d files open", last, fs.open)
	}
}
