package hadoop

import (
	"math"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/script"
)

// printing is how a script's lines are cut into keys and values.
type printing struct {
	separator []byte
	fields    int
	keyOnly   bool // the line is the key, and there is not even an empty value
	offsets   bool // the keys are the input's offsets, which Hadoop holds as numbers
}

// printing returns the settings for the "map" or the "reduce" side.
func (c *conf) printing(side string) printing {
	return printing{
		separator: c.separator("stream." + side + ".output.field.separator"),
		fields:    int(c.number("stream.num."+side+".output.key.fields", 1, 1, math.MaxInt32)),
		keyOnly:   c.keyOnly("stream." + side + ".output"),
	}
}

func (c *conf) keyOnly(key string) bool {
	return c.choice(key, "text", "text", "keyonlytext") == "keyonlytext"
}

func (p *printing) cut(line []byte) (key, value []byte) {
	if p.keyOnly {
		return line, nil
	}
	end := script.FieldsEnd(line, p.separator, p.fields)
	return line[:end], line[min(end+len(p.separator), len(line)):]
}

// finish is a Script's Finish. It writes the separator even before an empty value.
func (p printing) finish(separator string) func(line []byte) (_, _, _ []byte) {
	if p.keyOnly {
		return nil
	}
	return func(line []byte) (_, _, _ []byte) {
		key, value := p.cut(line)
		return key, memory.AsBytes(separator), value
	}
}

// The input formats.
const (
	textInput     = "TextInputFormat"
	keyValueInput = "KeyValueTextInputFormat"
	nLineInput    = "NLineInputFormat"
)

func (c *conf) inputFormat() string {
	return c.class(keyInputFormat, textInput, keyValueInput, nLineInput)
}

// feedMapper sets what the mapper reads, and returns how to cut what it prints.
func (c *conf) feedMapper(mapper *script.Script) printing {
	pairs := c.inputFormat() == keyValueInput
	pairSeparator := c.separator(keyValueSeparator)
	pairSeparator = pairSeparator[:min(len(pairSeparator), 1)] // Hadoop reads only its first byte

	separator, printed := c.text("stream.map.input.field.separator", "\t"), c.printing("map")
	withValue := !c.keyOnly("stream.map.input")
	withKey := !withValue || !c.flag("stream.map.input.ignoreKey", c.inputFormat() == textInput)
	if mapper.Command == nil { // the identity passes on the input's own keys and values
		if pairs {
			return printing{separator: pairSeparator, fields: 1}
		}
		separator, withKey, withValue = "\t", true, true
		printed = printing{separator: []byte(separator), fields: 1, offsets: true}
	}
	if !pairs && !withKey {
		return printed
	}
	mapper.Feed = func(dst []byte, offset int64, line string) []byte {
		var key string
		if pairs {
			key, line, _ = strings.Cut(line, string(pairSeparator))
		}
		if withKey && pairs {
			dst = append(dst, key...)
		} else if withKey {
			dst = strconv.AppendInt(dst, offset, 10)
		}
		if withKey && withValue {
			dst = append(dst, separator...)
		}
		if withValue {
			dst = append(dst, line...)
		}
		return dst
	}
	return printed
}

// packing is how keys and values lie in the shuffle, which orders records by their bytes. For any other order, a record
// is stored under bytes that compare as the key should, and its value starts with the key and the key's length.
type packing struct {
	order *keyFields // nil for the order of bytes
}

func (c *conf) packing(mapped printing) packing {
	if c.class(keyComparator, "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		return packing{c.keyFields(keyComparatorOptions)}
	}
	if mapped.offsets {
		return packing{&keyFields{separator: mapped.separator, specs: []keySpec{wholeKey(true, false)}}}
	}
	return packing{}
}

// cutter is a Script's NewCut.
func (s packing) cutter(p printing) func() script.Cut {
	return func() script.Cut {
		var sortKey, pair []byte
		return func(line []byte) (_, _, _ []byte) {
			key, value := p.cut(line)
			if s.order == nil {
				return key, key, value
			}
			sortKey = s.order.appendSortKey(sortKey[:0], key)
			pair = append(codec.AppendSized(pair[:0], key), value...)
			return key, sortKey, pair
		}
	}
}

// load undoes a Cut.
func (s packing) load(storedKey, storedValue []byte) (key, value []byte) {
	if s.order == nil {
		return storedKey, storedValue
	}
	key, used := codec.CutSized(storedValue)
	return key, storedValue[used:]
}

// join is a Script's Join.
func (s packing) join(separator string, keyOnly bool) func(key, value []byte) (_, _, _ []byte) {
	return func(key, value []byte) (_, _, _ []byte) {
		if key, value = s.load(key, value); keyOnly {
			return key, nil, nil
		}
		return key, memory.AsBytes(separator), value
	}
}
