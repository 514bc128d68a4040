package cli

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/driver"
)

// FuzzFlagValues gives one text to the parser of each common flag that has a syntax of its own. What one accepts must
// come back the same when it is written out and parsed again.
func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"4KiB", "1.5 G", "9223372036854775807", `\0\t\x00é\`, "2:a:b:17:16", "map:3", "\ufeff a b \r\n\n-\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size, sizeAgain int64
		if flag := Size(&size); flag.Set(text) == nil {
			if err := Size(&sizeAgain).Set(flag.String()); size < 1 || err != nil || size != sizeAgain {
				t.Errorf("the size %q is %d, and then %d, %v", text, size, sizeAgain, err)
			}
		}

		_, _ = Unescape(text) // it may refuse, but not panic
		escapes := strings.ReplaceAll(strconv.Quote(text), `\"`, `"`)
		if plain, err := Unescape(escapes[1 : len(escapes)-1]); text != "" && (err != nil || plain != text) {
			t.Errorf("%s is read as %q, %v", escapes, plain, err)
		}

		if replay, err := driver.ParseReplay(text); err == nil {
			replay.Slots = max(replay.Slots, 1)
			if again, err := driver.ParseReplay(replay.String()); err != nil || *again != *replay {
				t.Errorf("the task %q is %+v, and then %+v, %v", text, replay, again, err)
			}
		}

		if inputs, err := parseList(text); err == nil {
			if again, err := parseList("\n" + strings.Join(inputs, "\r\n")); err != nil || !slices.Equal(again, inputs) || slices.Contains(inputs, "") {
				t.Errorf("the list %q is %q, and then %q, %v", text, inputs, again, err)
			}
		}
	})
}
