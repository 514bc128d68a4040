package builtin_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
)

// The Kelvin sign and the long s fold to ASCII letters.
var grepPieces = []string{"a", "b", "ab", "A", "B", "k", "s", "\u212a", "\u017f", "\u00e9", "\u00c9", "\ufffd", "\xff", "\xc3", " ", "1", "."}

func randomPattern(random *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(random, "a", "b", "ab", "ba", "aB", "k", "s", "\u00e9", "\ufffd", " ", ".", `\.`, `\d`, `\b`, `\s`, "^", "$", `\A`, `\z`, "[ab]", "[^a]", "[Aa]", "")
	}
	left, right := randomPattern(random, depth-1), randomPattern(random, random.IntN(depth))
	group := pick(random, "(", "(?:", "(?:", "(?i:", "(?s:") + left + ")"
	return pick(random, left+right, left+right, left+right, left+"|"+right, group, group+pick(random, "*", "+", "?", "{2}", "{0,2}", "{0}")+right)
}

func TestGrepMatchesPackageRegexp(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		texts := []string{randomLines(random, 300, 8, grepPieces), randomLines(random, 30, 60, grepPieces)}
		inputs := writeInputs(t, texts...)
		for range 10 {
			pattern := randomPattern(random, random.IntN(4))
			flags := pick(random, "", "", "", "", "i", "i", "v", "H", "F", "Fi", "FvH", "ivH")
			expression := pattern
			if strings.Contains(flags, "F") {
				expression = regexp.QuoteMeta(expression)
			}
			if strings.Contains(flags, "i") {
				expression = "(?i)" + expression
			}
			matches := regexp.MustCompile(expression).MatchString
			if strings.Contains(flags, "F") && !strings.Contains(flags, "i") {
				matches = func(line string) bool { return strings.Contains(line, pattern) }
			}

			var want strings.Builder
			for i, text := range texts {
				for _, line := range linesOf(text) {
					if matches(line) == strings.Contains(flags, "v") {
						continue
					}
					if strings.Contains(flags, "H") {
						want.WriteString(inputs[i] + ":")
					}
					want.WriteString(line + "\n")
				}
			}
			args := []string{"grep"}
			if flags != "" {
				args = append(args, "-"+flags)
			}
			wantOutput(t, want.String(), randomSettings(random), slices.Concat(args, []string{"--", pattern}, inputs)...)
		}
	})
}

func TestGrepPatterns(t *testing.T) {
	input := writeInputs(t, "one\r\nTWO\na.c\nabc\ncaf\xe9\n\nlast")[0]
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"nowhere"}, ""},
		{[]string{"e$"}, "one\n"},
		{[]string{"^$"}, "\n"},
		{[]string{"e\r"}, ""},
		{[]string{"last"}, "last\n"},
		{[]string{"-F", "\xe9"}, "caf\xe9\n"},
		{[]string{"one\n^l"}, "one\nlast\n"},
		{[]string{"(?i)ONE\ntwo"}, "one\n"},
		{[]string{"\\Qa.c\nlast"}, "a.c\nlast\n"},
		{[]string{"-F", "a.c\none"}, "one\na.c\n"},
		{[]string{"-F", "-e", "\xe9", "-e", "one"}, "one\ncaf\xe9\n"},
		{[]string{"-w", "c"}, "a.c\n"},
		{[]string{"-w", "caf"}, "caf\xe9\n"},
		{[]string{"-w", ""}, "caf\xe9\n\n"},
		{[]string{"-x", "a|one|ab"}, "one\n"},
		{[]string{"-c", "a"}, "4\n"},
		{[]string{"-c", "nowhere"}, "0\n"},
		{[]string{"-f", writeInputs(t, "\ufeffone\r\nlast\r\n")[0]}, "one\nlast\n"},
		{[]string{"-cv", "-f", writeInputs(t, "")[0]}, "7\n"},
	} {
		wantOutput(t, test.want, driver.Config{}, slices.Concat([]string{"grep"}, test.args, []string{input})...)
	}
	for _, pattern := range []string{"(", "a(\n)", `(a)\1`, "\xe9"} {
		if _, _, err := runCommand(t, driver.Config{}, "grep", pattern, input); !errors.As(err, new(*plan.UsageError)) {
			t.Errorf("pattern %q: got %v, want a usage error", pattern, err)
		}
	}
}

// Plain texts and expressions are matched by different code, and so are few texts and many.
func TestGrepMatchesManyTextsAsItDoesExpressions(t *testing.T) {
	pieces := append([]string{"_", "\u0301", "\u0663", "\u00b2", "\u03c2", "\u03a3"}, grepPieces...)
	valid := slices.DeleteFunc(slices.Clone(pieces), func(piece string) bool { return strings.ContainsRune(piece, '\ufffd') })
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		input := writeInputs(t, randomLines(random, 300, 6, pieces))[0]
		var texts, expressions []string
		for range pick(random, 1, 3, 30) {
			text := pick(random, valid...) + pick(random, "", pick(random, valid...), pick(random, valid...))
			texts, expressions = append(texts, text), append(expressions, "("+regexp.QuoteMeta(text)+")")
		}
		flags := pick(random, "-h", "-i", "-w", "-iw", "-x", "-ix")
		want, _, err := runCommand(t, driver.Config{}, "grep", flags, strings.Join(expressions, "|"), input)
		if err != nil {
			t.Fatal(err)
		}
		wantOutput(t, want, driver.Config{}, "grep", flags, "-F", strings.Join(texts, "\n"), input)
	})
}

func TestGrepCountNamesTheFilesOfAFolder(t *testing.T) {
	file := writeInputs(t, "a\nb\na\n")[0]
	wantOutput(t, file+":2\n", driver.Config{}, "grep", "-c", "a", filepath.Dir(file))
}

func TestGrepWarnsOfOperatorsThatRE2TakesForText(t *testing.T) {
	input := writeInputs(t, "a|b\n")[0]
	warned := regexp.MustCompile(`([^" ]+) in a pattern is plain text`)
	for _, test := range []struct{ flag, pattern, want string }{
		{"-i", `a\|b\|c`, `\|`},
		{"-i", `\(a\)\{2\}b\+c\?`, `\( \{ \+ \?`},
		{"-i", "\\`\\<a\\>\\'", "\\< \\> \\` \\'"},
		{"-i", `[a]\|[b]`, `\|`},
		{"-i", `\\\|`, `\|`},
		{"-i", `a\\|b\.\*\[\b\d+`, ""},
		{"-i", `[\|][]\(][^]\+][[:alpha:]\?][\]\<]`, ""},
		{"-i", `\Qa\|b\E`, ""},
		{"-i", `a{,2}`, ""},
		{"-E", `a{,2}`, `{,`},
		{"-E", `\(a\|b\)\+\?\{,`, ""},
		{"-E", `\<a\>`, `\< \>`},
		{"-F", `\<a\|b`, ""},
	} {
		for _, pattern := range [][]string{{"-e", test.pattern}, {"-f", writeInputs(t, "x\n"+test.pattern)[0]}} {
			_, log, err := runCommand(t, driver.Config{}, slices.Concat([]string{"grep", test.flag}, pattern, []string{input})...)
			var got []string
			for _, found := range warned.FindAllStringSubmatch(strings.ReplaceAll(log, `\\`, `\`), -1) { // the log is quoted
				got = append(got, found[1])
			}
			if err != nil || strings.Join(got, " ") != test.want {
				t.Errorf("%s %s %s: warned of %s, want %s (%v)", test.flag, pattern[0], test.pattern, got, test.want, err)
			}
		}
	}
	wantOutput(t, "a|b\n", driver.Config{}, "grep", `a\|b`, input)
}
