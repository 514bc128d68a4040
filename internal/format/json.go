package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/memory"
)

const (
	adviceForLines = "JSON Lines has one whole value on each line"
	adviceForArray = "if the file is one JSON array, convert it first: " + adviceForLines
)

// ErrNotUTF8 is the fault of a line of JSON whose stray bytes encoding/json would replace.
var ErrNotUTF8 = errors.New("the line is not UTF-8; name its --encoding")

// TrimJSONLine drops the white space around a line, and a byte-order mark before it.
func TrimJSONLine(line string) string {
	line, _ = CutMark(line)
	return strings.Trim(line, " \t\r\n")
}

// IsJSON reports whether text is one JSON value.
func IsJSON(text string) bool { return json.Valid(memory.AsBytes(text)) }

// OpensArray reports whether line is the first of an array of objects that goes on over more lines.
func OpensArray(line string) bool {
	return line == "[" || strings.HasPrefix(line, "[{") && strings.HasSuffix(line, "},")
}

// JSONSyntaxError says what is wrong with a line that is not JSON, and where.
func JSONSyntaxError(line string) error { return syntaxError(line, line) }

// syntaxError looks for the fault in checked, and shows the same place in line.
func syntaxError(line, checked string) error {
	err := json.Unmarshal([]byte(checked), new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	advice := ""
	switch element, listed := strings.CutSuffix(checked, ","); {
	case line[0] == '[' || line == "]" || listed && IsJSON(element):
		advice = "; " + adviceForArray
	case line == "{":
		advice = "; " + adviceForLines
	}
	at := int(syntax.Offset)
	return fmt.Errorf("%w, near %q%s", err, line[max(0, at-30):min(at+10, len(line))], advice)
}

// CheckObject reports why line, which is not blank, is not a JSON object in UTF-8. It allows the bare NaN, Infinity
// and -Infinity that Python writes. It is slow, but unlike a JSONScanner it can say what is wrong.
func CheckObject(line string) error {
	if !utf8.ValidString(line) {
		return ErrNotUTF8
	}
	if !IsJSON(line) {
		if masked := maskNonFinite(line); !IsJSON(masked) {
			return syntaxError(line, masked)
		}
	}
	switch line[0] {
	case '{':
		return nil
	case '[':
		return fmt.Errorf("%.60q is a JSON array, not an object; a table in JSON Lines has one object on each line", line)
	}
	return fmt.Errorf("%.60q is not a JSON object; a table in JSON Lines has one on each line", line)
}

// nonFiniteMasks pairs each word with an empty array of its length. An array is valid exactly where a number is and,
// unlike a number, cannot run together with what is beside it.
var nonFiniteMasks = strings.NewReplacer("NaN", "[ ]", "-Infinity", "[       ]", "Infinity", "[      ]")

// maskNonFinite masks each NaN or Infinity that is not within a string.
func maskNonFinite(text string) string {
	var masked strings.Builder
	for text != "" {
		opens := strings.IndexByte(text, '"')
		if opens < 0 {
			opens = len(text)
		}
		end := opens + 1
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(text))
		masked.WriteString(nonFiniteMasks.Replace(text[:opens]))
		masked.WriteString(text[opens:end])
		text = text[end:]
	}
	return masked.String()
}
