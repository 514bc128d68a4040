package codec

import (
	"regexp"
	"strings"
	"testing"
)

var grouped = regexp.MustCompile(`^[-+]*[1-9]\d{0,2}(,\d{2,3})*,\d{3}([^,\d][^,]*)?$`)

func FuzzUngroup(f *testing.F) {
	for _, text := range []string{
		"1,234", "-1,234,567.50", "12,34,567", "1,234e3", "1,5", "1,23", "1,2345", "1234,567", "0,123", ",123", "1,", "1,,234",
		"1,2,345", "1.234,567", "1,234.567,890", "123", "-", "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := text
		if grouped.MatchString(text) {
			want = strings.ReplaceAll(text, ",", "")
		}
		if got := NewNotation(false, ',').Ungroup(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	})
}

func TestNotationsThatAreAmbiguous(t *testing.T) {
	for n, valid := range map[Notation]bool{
		{'.', 0}: true, {'.', ','}: true, {',', '.'}: true, {',', '\u202f'}: true, {'.', '\''}: true,
		{'.', '.'}: false, {',', ','}: false, {'.', '0'}: false, {'.', '-'}: false, {'.', 'e'}: false, {'.', -1}: false,
	} {
		if err := n.Validate(); (err == nil) != valid {
			t.Errorf("%q: %v", n, err)
		}
	}
}
