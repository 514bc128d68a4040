package expr

import (
	"strings"

	"github.com/thresh/thresh/internal/codec"
)

// compareTexts goes by bytes, but compares two times as instants. Each format has a way of its own to write those.
func compareTexts(a, b string) int {
	const date = len("2024-05-31")
	mayBeTime := func(text string) bool { return len(text) >= date && text[4] == '-' && text[7] == '-' }
	hasOffset := func(text string) bool { return strings.ContainsAny(text[date:], "+-") }
	if mayBeTime(a) && mayBeTime(b) && (a[:date] == b[:date] || hasOffset(a) || hasOffset(b)) { // otherwise their days settle it
		x, err := codec.ParseTime(a)
		if y, errY := codec.ParseTime(b); err == nil && errY == nil {
			return x.Compare(y)
		}
	}
	return strings.Compare(a, b)
}

func isTime(text string) bool {
	_, err := codec.ParseTime(text)
	return err == nil
}
