package cell

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEverySpellingOfAStringHasOneCell(t *testing.T) {
	spellings := []string{"a", "u", "é", "😀", "/", `\"`, `\\`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`,
		`\u0000`, `\u000A`, `\u0022`, `\u005c`, `\u007f`, `\u00e9`, `\u20AC`, `\ufffd`, `\ud83d\uDE00`}
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.Map(rapid.SliceOf(rapid.SampledFrom(spellings)), func(s []string) string { return strings.Join(s, "") })
		start, end := `"`+some.Draw(t, "start"), some.Draw(t, "end")
		var text string
		if err := json.Unmarshal([]byte(start+end+`"`), &text); err != nil {
			t.Fatal(err)
		}
		if got, want := Of(start+end+`"`), OfText(text); got != want {
			t.Fatalf("the cell is %q, not %q", got, want)
		}
		broken := start + rapid.SampledFrom([]string{`\ud83d`, `\ude00`}).Draw(t, "half") + end
		if got := Of(broken + `"`); got != broken {
			t.Fatalf("with half a surrogate pair, %q became %q", broken, got)
		}
	})
}
