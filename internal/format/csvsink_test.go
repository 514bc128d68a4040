package format

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Short rows and long ones each have a way of their own, and AppendRow is the plain one.
func TestEveryWayToWriteARowAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := Dialect{Delimiter: rapid.SampledFrom([]byte(",\t")).Draw(t, "delimiter"), NoQuotes: rapid.Bool().Draw(t, "no quotes")}
		texts := rapid.SampledFrom([]string{"a", "b", "é", " ", ",", "\t", `"`, "\r", "\n", utf8Mark, strings.Repeat("x", longData-1)})
		cell := rapid.Map(rapid.SliceOfN(texts, 0, 3), func(s []string) string { return strings.Join(s, "") })
		cells := rapid.SliceOfN(cell, 0, 4).Draw(t, "cells")
		want, wantErr := d.AppendRow([]byte("before"), cells)

		out := new(Output)
		encoder, _ := (&CSVSink[[]string]{Dialect: d}).NewEncoder(out)
		for _, encode := range []func([]string) error{encoder.Encode, encoder.(*rowEncoder).encodeLong} {
			out.Buffer = []byte("before")
			if err := encode(cells); fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && string(out.Buffer) != string(want) {
				t.Fatalf("got %.200q, %v; want %.200q, %v", out.Buffer, err, want, wantErr)
			}
		}
	})
}
