package format

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCheckObject(t *testing.T) {
	for line, want := range map[string]string{
		`{"a":"NaN","NaN":"\\"}`:                   "<nil>",
		`{"a":NaN,"b":[Infinity,{"c":-Infinity}]}`: "<nil>",
		`{"a":"\"","b": NaN }`:                     "<nil>",
		`{"a":1NaN}`:                               "invalid character",
		`{"a":-NaN}`:                               "invalid character",
		`{"a":nan}`:                                "invalid character",
		`{NaN:1}`:                                  "invalid character",
		`{"a":NaN,"b":`:                            `unexpected end of JSON input, near "{\"a\":NaN`,
		`NaN`:                                      "is not a JSON object",
		`[{"a":1}]`:                                "is a JSON array",
		`[`:                                        "one JSON array",
		`{"a":1},`:                                 "one JSON array",
		`]`:                                        "one JSON array",
		"{\"a\":\"\xff\"}":                         "not UTF-8",
	} {
		if got := fmt.Sprintln(CheckObject(line)); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", line, got, want)
		}
	}
}

var stringOrNonFinite = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|NaN|-?Infinity`)

// checkScanner holds the scanner against encoding/json, on a line in the middle of a text. Before it, the scanner
// has learnt the layout of another.
func checkScanner(t *testing.T, before, line string) (fitted bool) {
	if line = TrimJSONLine(line); line == "" {
		return false
	}
	strictly := func(text string) string {
		return stringOrNonFinite.ReplaceAllStringFunc(text, func(token string) string {
			if token[0] == '"' {
				return token
			}
			return " null "
		})
	}
	valid := utf8.ValidString(line) && line[0] == '{' && json.Valid([]byte(strictly(line)))

	var got []Member
	s := NewJSONScanner(nil, func(members []Member) { got = append(got, members...) })
	if s.setText(before); before != "" {
		s.setLine(0, len(before))
		_ = s.Scan()
		got = nil
	}
	misfits := s.misfits
	s.setText("{\"\n" + line + `"}` + strings.Repeat(" ", stepSize))
	s.setLine(3, 3+len(line))
	if err := s.Scan(); (err == nil) != valid || (CheckObject(line) == nil) != valid {
		t.Fatalf("%q gave %v, and CheckObject %v", line, err, CheckObject(line))
	}
	if !valid {
		return false
	}
	decoder := json.NewDecoder(strings.NewReader(strictly(line)))
	_, _ = decoder.Token() // the brace
	for _, m := range got {
		var name string
		var value json.RawMessage
		wantName, _ := decoder.Token()
		if json.Unmarshal([]byte(m.Name), &name) != nil || name != wantName || decoder.Decode(&value) != nil ||
			string(value) != strings.TrimSpace(strictly(m.Value)) ||
			m.NonFinite != (strictly(m.Value) != m.Value) || m.Escaped != strings.Contains(m.Name+m.Value, `\`) ||
			m.NameEscaped != strings.Contains(m.Name, `\`) {
			t.Fatalf("in %q, %+v is not %q with %s", line, m, wantName, value)
		}
	}
	if decoder.More() {
		t.Fatalf("%q has more members than %+v", line, got)
	}
	return s.misfits == misfits
}

func randomJSON(rng *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	text := func() string {
		return `"` + pick("", "a", "é", `\"`, `\\`, `\u00e9`, `\ud83d`, "NaN", strings.Repeat("x", 70)) + pick("", "", `\n`, `\/`, "}") + `"`
	}
	if depth > 0 && rng.IntN(depth+1) > 0 {
		return pick(text(), text(), "0", "-0.5", "12e+3", "1E9", "true", "false", "null", "NaN", "-Infinity", "Infinity")
	}
	brackets, parts := "{}", make([]string, rng.IntN(4))
	if depth > 0 {
		brackets = pick("{}", "[]")
	}
	for i := range parts {
		if parts[i] = pick("", " ") + randomJSON(rng, depth+1) + pick("", "", "\t\r"); brackets == "{}" {
			parts[i] = pick("", " ") + text() + pick(":", ":", " :") + parts[i]
		}
	}
	return brackets[:1] + strings.Join(parts, ",") + brackets[1:]
}

// damage changes, adds or drops a byte.
func damage(rng *rand.Rand, text string) string {
	at := rng.IntN(len(text))
	return text[:at] + randomText(rng, "{}[]\",:\\u0-+.eEN \x00\x1f\xff", rng.IntN(2)) + text[at+rng.IntN(2):]
}

func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 10_000 {
		line := randomJSON(rng, 0)
		checkScanner(t, "", line)
		if !checkScanner(t, line, line) && !strings.Contains(line, `\`) {
			t.Fatalf("%s does not fit its own layout", line)
		}
		checkScanner(t, line, damage(rng, line))
		checkScanner(t, line, strings.NewReplacer("true", `"\n"`, "null", "NaN", "-0.5", "{}", `"a"`, "1").Replace(line))
	}
	for _, depth := range []int{maxJSONDepth - 1, maxJSONDepth} {
		checkScanner(t, "", `{"a":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}")
	}
}

func FuzzJSONScanner(f *testing.F) {
	const line = `{"a":[NaN,-Infinity],"b":"Infinity\"", "c":{"é":-1.5e+3,"d":[true,false,null]}}`
	f.Add(line, line)
	f.Add(`{"\u00e9":1}`, `{"a":"\`)
	f.Fuzz(func(t *testing.T, before, line string) { checkScanner(t, before, line) })
}
