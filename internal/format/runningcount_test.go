package format

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/plan"
)

// A compressed file's lines are counted as it is read. They must be those that a second pass finds in the plain file.
func TestLinesOfACompressedFileTakeNoSecondPass(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		o, asRows := lineOptions[random.IntN(len(lineOptions))], seed%2 == 0
		text := utf8Mark + "h\n"
		for range 8 {
			alphabet := []string{"aaab\r\n", "a", "\n", "\r\n", `aaaaaaaaaaaab,"` + "\r\n"}[random.IntN(5)]
			text += randomText(random, alphabet, random.IntN(2*maxBlock))
		}
		if asRows {
			o = Options{Separator: []string{"", "", "\r\n", "b"}[random.IntN(4)]}
			text += strings.Repeat("\"\nb", 2) // closes any quote
		}

		packed, plain := newFS("in.gz", gzipped(text)), newFS("in", text)
		in := &Input{Opener: packed.opener(t.Context(), o), Range: plan.Whole(packed.file())}
		in.Cursor = &Cursor{Offset: NoOffset}
		var next func() (int64, bool)
		if asRows {
			rows, err := in.OpenRows(commas)
			if err != nil {
				t.Fatal(err)
			}
			next = func() (int64, bool) { ok := rows.Next(); rows.endedInLoneCR(); return rows.Offset, ok }
		} else {
			lines, _ := in.OpenLines()
			next = func() (int64, bool) { _, ok := lines.Next(); return lines.Offset(), ok }
		}

		counter := new(LineIndex).NewCounter(plain.opener(t.Context(), in.scanner.opener.Options), plain.file())
		check := func() {
			want, _ := counter.LineAt(in.Cursor.Offset)
			if got, known := in.Line(); got != want || !known {
				t.Fatalf("seed %d: offset %d is on line %d, not %d (%v)", seed, in.Cursor.Offset, want, got, known)
			}
		}
		for offset, ok := next(); ok; offset, ok = next() {
			if in.Cursor.Offset = offset; random.IntN(1+int(seed%4)*500) == 0 {
				check()
			}
		}
		if in.scanner.err == nil { // the cursor stays at the last record
			check()
			if packed.opens != 1 {
				t.Errorf("seed %d: the file was opened %d times", seed, packed.opens)
			}
		}
		_ = in.scanner.Close()
	}
}
