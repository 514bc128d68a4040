package builtin_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// wordPieces has no invalid bytes, for which GNU grep would take a file to be binary. The dash has a space beside
// it, since under -w GNU grep finds an empty word between the dash's bytes.
var wordPieces = []string{"a", "a", "b", "ab", "A", "B", " ", " ", " ", "-", ".", "_", "1", "\u00e9", "\u00c9", "\u65e5", "\u2014 ", " \u2014"}

// randomSharedPattern is in the syntax that RE2 shares with grep -E. Half of them are plain text, and none
// matches the empty text.
func randomSharedPattern(random *rand.Rand) string {
	if random.IntN(2) == 0 {
		return randomText(random)
	}
	atom := func() string {
		return pick(random, "a", "b", "ab", "\u00e9", " ", "-", ".", `\.`, "[ab]", "[^a]", "(a|ab)", "(a b|a)") + pick(random, "", "", "", "+", "{2}")
	}
	return pick(random, "", "", "^") + atom() + pick(random, "", atom(), "b*", " ?", "|"+atom()) + pick(random, "", "", "$")
}

func randomText(random *rand.Rand) string {
	return pick(random, wordPieces...) + strings.TrimSuffix(randomLines(random, 1, 3, wordPieces), "\n")
}

// randomPatternArgs gives patterns in each of the ways that grep takes them. If asked to, it has some be empty.
func randomPatternArgs(t *testing.T, random *rand.Rand, pattern func(*rand.Rand) string, withEmpty bool) []string {
	lines := func(counts ...int) string {
		patterns := make([]string, pick(random, counts...))
		for i := range patterns {
			if !withEmpty || random.IntN(2*len(patterns)) > 0 {
				patterns[i] = pattern(random)
			}
		}
		return strings.Join(patterns, "\n")
	}
	if random.IntN(4) == 0 {
		return []string{"--", lines(1, 1, 2)}
	}
	var args []string
	for range 1 + random.IntN(2) {
		if random.IntN(2) == 0 {
			args = append(args, pick(random, "-e", "--regexp"), lines(1, 1, 2))
		} else {
			file := pick(random, "", lines(1, 3, 12), lines(1, 3)+"\n", lines(12, 40)+"\n")
			args = append(args, pick(random, "-f", "--file"), writeInputs(t, file)[0])
		}
	}
	return args
}

func TestGrepMatchesGNUGrep(t *testing.T) {
	needGNU(t, "grep")
	const locale = "C.UTF-8"
	if got, _ := runGNU(t, locale, "grep", "-cx", ".", writeInputs(t, "\u00e9\n")[0]); got != "1\n" {
		t.Skip("needs the locale " + locale)
	}
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		files := writeInputs(t, randomLines(random, 700, 6, wordPieces), "", "nothing", randomLines(random, 30, 30, wordPieces))
		for range 4 {
			args, pattern := []string{"grep", "-E"}, randomSharedPattern
			if random.IntN(3) == 0 {
				args, pattern = []string{"grep", "-F"}, randomText
			}
			for _, flag := range []string{"-i", "-v", pick(random, "-c", "--count"), pick(random, "-x", "--line-regexp")} {
				if random.IntN(4) == 0 {
					args = append(args, flag)
				}
			}
			wholeWords := random.IntN(2) == 0
			if wholeWords {
				args = append(args, pick(random, "-w", "--word-regexp"))
			}
			// Under -w with -E or -i, GNU grep overlooks an empty word where a longer match starts.
			withEmpty := random.IntN(3) == 0 && (!wholeWords || args[1] == "-F" && !slices.Contains(args, "-i"))
			names := pick(random, nil, nil, []string{"-H"}, []string{"--no-filename"}, []string{"-H", "-h"}, []string{"-hH"})
			counts := slices.Contains(args, "-c") || slices.Contains(args, "--count")
			if names == nil && !counts { // GNU grep would name the lines of several files
				names = []string{"-h"}
			}
			inputs := pick(random, files, files, files[:1], files[1:2], []string{files[0], files[0], files[2], files[0]})
			args = slices.Concat(args, names, randomPatternArgs(t, random, pattern, withEmpty), inputs)

			want, code := runGNU(t, locale, args...)
			if code > 1 { // 1 says that no line matched, which is no failure to Thresh
				t.Fatalf("%q: GNU grep exits with %d", args, code)
			}
			if counts && want == "" { // it prints no zeros if it can tell from the patterns alone that nothing matches
				want, _ = runGNU(t, locale, slices.Concat([]string{"grep", "-c"}, names, []string{"absent"}, inputs)...)
			}
			wantOutput(t, want, randomSettings(random), args...)
		}
	})
}
