package table

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/codec/decimal"
	"github.com/thresh/thresh/internal/codec/sortkey"
	"github.com/thresh/thresh/internal/format/parquet"
	"github.com/thresh/thresh/internal/memory"
)

// A sortKey is one of the columns that rows are put in order by.
type sortKey struct {
	column
	numeric, reversed bool
}

// parseSortKeys reads each COL[:nr], and returns the columns' names too.
func (in *input) parseSortKeys(texts []string) (keys []sortKey, names []string) {
	for _, text := range texts {
		key, name := sortKey{}, text
		if at := strings.LastIndexByte(text, ':'); at > 0 && at+1 < len(text) && strings.Trim(text[at+1:], "nr") == "" && !in.has(text) {
			name, key.numeric, key.reversed = text[:at], strings.Contains(text[at:], "n"), strings.Contains(text[at:], "r")
		}
		keys, names = append(keys, key), append(names, name)
	}
	return keys, names
}

// A cell's rank is bytes that sort as it does, and that show where they end. It starts with one of these.
const (
	rankMinusInfinity = iota + 1
	rankNumber
	rankInfinity
	rankNaN
	rankTime
	rankText
	// rankEmpty is never reversed: empty cells come last either way, so that top finds rows that have a value.
	rankEmpty = 0xff
)

var ranksOfFloats = map[string]byte{"-Infinity": rankMinusInfinity, "Infinity": rankInfinity, "NaN": rankNaN}

// appendRank appends that of a cell.
func (k *sortKey) appendRank(dst []byte, value string) ([]byte, error) {
	start, text, kind := len(dst), k.text(value), parquet.Other
	if k.field != nil {
		kind = k.field.Kind
	}
	isNumeric := k.numeric || k.computed || kind.IsNumber() || k.spelt && isSpeltNumber(value)
	if isNumeric {
		text = trimBlanks(text)
	}
	switch {
	case value == "", text == "" && isNumeric:
		return append(dst, rankEmpty), nil
	case kind.IsTime():
		when, _ := parquet.ParseTime(text) // it has that type
		dst = binary.BigEndian.AppendUint64(append(dst, rankTime), uint64(when.Unix())^1<<63)
		dst = binary.BigEndian.AppendUint32(dst, uint32(when.Nanosecond()))
	case isNumeric:
		n, err := decimal.Parse(k.notation.Ungroup(text), k.notation.Point)
		if err == nil {
			dst = n.AppendKey(append(dst, rankNumber))
		} else if rank := ranksOfFloats[text]; rank != 0 {
			dst = append(dst, rank)
		} else {
			return dst, fmt.Errorf("column %q: %.60q %w", k.name, text, err)
		}
	default:
		dst = codec.AppendDelimited(append(dst, rankText), memory.AsBytes(text))
	}
	if k.reversed {
		sortkey.Reverse(dst[start:])
	}
	return dst, nil
}
