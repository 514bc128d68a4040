package format

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCheckObject(t *testing.T) {
	for line, want := range map[string]string{
		`{"a":"NaN","NaN":"\\"}`:                   "false <nil>",
		`{"a":NaN,"b":[Infinity,{"c":-Infinity}]}`: "true <nil>",
		`{"a":"\"","b": NaN }`:                     "true <nil>",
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

func FuzzCheckObject(f *testing.F) {
	f.Add(`{"a\"NaN":[NaN,-Infinity],"b":"Infinity"}`)
	f.Add(`{"a":"\`)
	f.Fuzz(func(t *testing.T, line string) {
		if line = TrimJSONLine(line); line == "" {
			return
		}
		strict := stringOrNonFinite.ReplaceAllStringFunc(line, func(token string) string {
			if token[0] == '"' {
				return token
			}
			return " null "
		})
		want := utf8.ValidString(line) && line[0] == '{' && json.Valid([]byte(strict))
		if nonFinite, err := CheckObject(line); (err == nil) != want || want && nonFinite != (strict != line) {
			t.Fatalf("%q gave %v, %v", line, nonFinite, err)
		}
	})
}
