package hadoop

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/thresh/thresh/internal/codec/sortkey"
	"github.com/thresh/thresh/internal/script"
)

// keyFields is the options of KeyFieldBasedPartitioner or KeyFieldBasedComparator.
type keyFields struct {
	separator []byte
	specs     []keySpec
}

// keySpec is one -k. Fields and bytes count from 1. An endField of 0 is the key's end, and an endByte of 0 the field's.
type keySpec struct {
	field, byte, endField, endByte int
	numeric, reverse               bool
}

func wholeKey(numeric, reverse bool) keySpec {
	return keySpec{field: 1, byte: 1, numeric: numeric, reverse: reverse}
}

var specSyntax = regexp.MustCompile(`^-k0*([1-9]\d{0,8})(?:\.0*([1-9]\d{0,8}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// parseSpecs returns no spec for options that are blank.
func parseSpecs(options string) ([]keySpec, error) {
	var specs []keySpec
	var numeric, reverse bool
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-k" && len(words) > 1 {
			word, words = word+words[1], words[1:]
		}
		if word == "-n" || word == "-r" || word == "-nr" {
			numeric, reverse = numeric || word != "-r", reverse || word != "-n"
			continue
		}
		parts := specSyntax.FindStringSubmatch(word)
		if parts == nil {
			return nil, fmt.Errorf("%q is not -n, -r, -nr or -kF[.C][nr][,F[.C][nr]], with F and C counted from 1", word)
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(parts[i]) // zero if it is left out
			return n
		}
		letters := parts[3] + parts[6]
		specs = append(specs, keySpec{number(1), max(number(2), 1), number(4), number(5),
			strings.Contains(letters, "n"), strings.Contains(letters, "r")})
	}
	for i := range specs {
		if spec := &specs[i]; !spec.numeric && !spec.reverse {
			spec.numeric, spec.reverse = numeric, reverse
		}
	}
	if specs == nil && (numeric || reverse) {
		specs = []keySpec{wholeKey(numeric, reverse)}
	}
	return specs, nil
}

// keyFields returns nil if the key gives no options.
func (c *conf) keyFields(key string) *keyFields {
	specs, err := parseSpecs(c.text(key, ""))
	if err != nil {
		c.refuse(key, err.Error())
	}
	if specs == nil {
		return nil
	}
	return &keyFields{c.separator(keyFieldSeparator), specs}
}

// fieldStart is past the key's end if there is no such field.
func (k *keyFields) fieldStart(key []byte, field int) int {
	if field == 1 {
		return 0
	}
	return script.FieldsEnd(key, k.separator, field-1) + len(k.separator)
}

// cut returns the part of a key that a spec names, unless that would start at or past the key's end. Bytes are counted
// from the start of a field, but may run past it.
func (k *keyFields) cut(key []byte, spec keySpec) (part []byte, found bool) {
	start := k.fieldStart(key, spec.field) + spec.byte - 1
	if start >= len(key) {
		return nil, false
	}
	end := len(key)
	if spec.endField > 0 && spec.endByte == 0 {
		end = script.FieldsEnd(key, k.separator, spec.endField)
	} else if spec.endField > 0 {
		end = min(k.fieldStart(key, spec.endField)+spec.endByte, end)
	}
	return key[start:max(start, end)], true
}

// appendSortKey appends bytes that compare as KeyFieldBasedComparator compares the key.
func (k *keyFields) appendSortKey(dst, key []byte) []byte {
	const missing, present = 0, 1
	for _, spec := range k.specs {
		start := len(dst)
		switch part, found := k.cut(key, spec); {
		case !found:
			dst = append(dst, missing)
		case spec.numeric:
			dst = sortkey.AppendNumber(append(dst, present), string(part))
		default:
			dst = sortkey.AppendText(append(dst, present), string(part))
		}
		if spec.reverse {
			sortkey.Reverse(dst[start:])
		}
	}
	return dst
}

// hashBytes goes on with Java's usual hash, to which bytes are signed.
func hashBytes(hash int32, data []byte) int32 {
	for _, b := range data {
		hash = 31*hash + int32(int8(b))
	}
	return hash
}

func textHash(key []byte) int32 { return hashBytes(1, key) }

// stringHash is that of a Java String, which is made of UTF-16 units.
func stringHash(key []byte) (hash int32) {
	for _, unit := range utf16.Encode(bytes.Runes(key)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

func offsetHash(key []byte) int32 {
	offset, _ := strconv.ParseInt(string(key), 10, 64) // a combiner may have printed another key: any partition will do
	return int32(offset)
}

func (k *keyFields) hash(key []byte) (hash int32) {
	for _, spec := range k.specs {
		part, _ := k.cut(key, spec)
		hash = hashBytes(hash, part)
	}
	return hash
}

// partitioner is a script.Job's Partition. fields is nil if that goes by the whole key.
func (c *conf) partitioner(mapped printing) (partition func(key []byte, partitions int) int, fields *keyFields) {
	hash := textHash
	if mapped.offsets {
		hash = offsetHash
	}
	if c.class(keyPartitioner, "HashPartitioner", "KeyFieldBasedPartitioner") == "KeyFieldBasedPartitioner" {
		if n := c.number("num.key.fields.for.partition", 0, 0, math.MaxInt32); n > 0 {
			fields = &keyFields{c.separator(keyFieldSeparator), []keySpec{{field: 1, byte: 1, endField: int(n)}}}
		} else {
			fields = c.keyFields(keyPartitionerOptions)
		}
		if hash = stringHash; fields != nil {
			hash = fields.hash
		}
	}
	return func(key []byte, partitions int) int { return int(hash(key)&math.MaxInt32) % partitions }, fields
}

// route is a script.Job's Route, for a partitioner of these fields. It is nil unless they are what the keys are sorted by
// first, since only then are the records of one route next to each other.
func (k *keyFields) route(stored packing) func(key, value []byte) []byte {
	spec := k.specs[0]
	leads := spec.field == 1 && spec.byte == 1
	if order := stored.order; order != nil {
		first := order.specs[0]
		first.numeric, first.reverse = spec.numeric, spec.reverse
		leads = first == spec && bytes.Equal(order.separator, k.separator)
	}
	if !leads || len(k.specs) > 1 {
		return nil
	}
	return func(key, value []byte) []byte {
		key, _ = stored.load(key, value)
		route, _ := k.cut(key, spec)
		return route
	}
}
