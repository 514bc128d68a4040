package builtin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/cli"
)

// keyLetters may follow a position in -k. Each is also a flag, which holds for the keys that have no letters.
const keyLetters = "bfghnr"

// parseOrder reads sort's -k and -t. flagLetters is those of keyLetters that were given as flags.
func parseOrder(specs []string, separator, flagLetters string) (lineOrder, error) {
	var order lineOrder
	if separator != "" {
		var err error
		if order.separator, err = cli.Unescape(separator); err != nil || len(order.separator) != 1 {
			return order, fmt.Errorf(`-t %q: want one byte, such as , or '\t'`, separator)
		}
	}
	if len(specs) == 0 {
		specs = []string{"1"}
	}
	for _, spec := range specs {
		key, err := parseKey(spec, flagLetters)
		if err != nil {
			return order, err
		}
		order.keys = append(order.keys, key)
	}
	return order, nil
}

func parseKey(spec, flagLetters string) (sortKey, error) {
	startSpec, endSpec, hasEnd := strings.Cut(spec, ",")
	start, startLetters, startOK := parsePosition(startSpec, 1)
	end, endLetters, endOK := keyPosition{field: toLineEnd}, "", true
	if hasEnd {
		end, endLetters, endOK = parsePosition(endSpec, toFieldEnd)
	}
	if !startOK || !endOK || start.char == 0 {
		return sortKey{}, fmt.Errorf("-k %q: want F[.C][,F[.C]], counted from 1, and any of the letters %s, such as 2,2nr or 1.3,1.5", spec, keyLetters)
	}
	if startLetters+endLetters == "" {
		startLetters, endLetters = flagLetters, flagLetters
	}

	// Only b belongs to the position that it follows. The other letters hold for the whole key.
	start.skipBlanks, end.skipBlanks = strings.Contains(startLetters, "b"), strings.Contains(endLetters, "b")
	key := sortKey{start: start, end: end}
	for _, letter := range startLetters + endLetters {
		switch kind := keyKind(letter); {
		case letter == 'f':
			key.ignoreCase = true
		case letter == 'r':
			key.reverse = true
		case letter == 'b':
		case key.kind == textKey || key.kind == kind:
			key.kind = kind
		default:
			return key, fmt.Errorf("a key cannot be sorted by both -%c and -%c", key.kind, kind)
		}
	}
	return key, nil
}

// parsePosition reads F[.C] and the letters after it.
func parsePosition(spec string, defaultChar int) (position keyPosition, letters string, ok bool) {
	parts := regexp.MustCompile(`^0*([1-9]\d{0,8})(?:\.0*(\d{1,9}))?([` + keyLetters + `]*)$`).FindStringSubmatch(spec)
	if parts == nil {
		return position, "", false
	}
	position.char = defaultChar
	position.field, _ = strconv.Atoi(parts[1])
	if parts[2] != "" {
		position.char, _ = strconv.Atoi(parts[2])
	}
	return position, parts[3], true
}
