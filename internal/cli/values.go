package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// NeedArgs requires an argument for each name, and names the one that is missing or extra. A last name that ends in
// "..." takes any more.
func NeedArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch last := names[len(names)-1]; {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		case len(args) > len(names) && !strings.HasSuffix(last, "..."):
			return fmt.Errorf("nothing may follow %s, but %q does", last, args[len(names)])
		}
		return nil
	}
}

// value is a flag that parse gives a meaning.
type value[T comparable] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Type() string { return v.kind }

func (v value[T]) Set(text string) (err error) {
	*v.target, err = v.parse(text)
	return err
}

func (v value[T]) String() string {
	var unset T
	if *v.target == unset {
		return ""
	}
	return v.format(*v.target)
}

// Positive is a flag for a count of at least one.
func Positive(target *int) pflag.Value {
	return value[int]{target, "N", func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return 0, errors.New("want a whole number, at least 1")
		}
		return n, nil
	}, strconv.Itoa}
}

// Size is a flag for a number of bytes. As with sort and dd, 1K and 1KiB are 1,024, and 1KB is 1,000.
func Size(target *int64) pflag.Value {
	return value[int64]{target, "SIZE", func(text string) (int64, error) {
		if text != "" && strings.ContainsAny(text[len(text)-1:], "kmgtKMGT") {
			text += "iB"
		}
		bytes, err := humanize.ParseBytes(text)
		if err != nil || bytes < 1 || bytes > math.MaxInt64 || strings.Contains(text, ",") {
			return 0, errors.New("want a size of at least 1 byte, such as 4KiB, 256M or 2GB")
		}
		return int64(bytes), nil
	}, func(bytes int64) string { return strconv.FormatInt(bytes, 10) }}
}

// escaped is a flag for text with backslash escapes.
func escaped(target *string) pflag.Value {
	return value[string]{target, "TEXT", Unescape, strconv.Quote}
}

// Unescape reads text with Go's backslash escapes, and \0. It refuses empty text.
func Unescape(text string) (string, error) {
	if text == "" {
		return "", errors.New("it must not be empty")
	}
	var plain []byte
	for text != "" {
		if text[0] != '\\' || len(text) == 1 {
			plain, text = append(plain, text[0]), text[1:]
			continue
		}
		char, wide, rest, err := strconv.UnquoteChar(text, 0)
		switch {
		case err != nil && text[1] == '0':
			plain, rest = append(plain, 0), text[2:]
		case err != nil:
			return "", errors.New(`unknown escape; write \t, \n, \r, \0, \xNN or \\`)
		case wide:
			plain = append(plain, string(char)...)
		default:
			plain = append(plain, byte(char))
		}
		text = rest
	}
	return string(plain), nil
}
