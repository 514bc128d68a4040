package threshtest

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/codec"
	"github.com/thresh/thresh/internal/plan"
)

// result is what one trial made. Results are compared in encoded form, in which a NaN equals itself.
type result[T any] struct {
	values  codec.Codec[T]
	dir     string
	records []T
	encoded []string
	stats   plan.Stats
	pauses  pauses
}

// write adds a sink that has a line of hexadecimal for each record.
func (r *result[T]) write(data thresh.Data[T]) {
	thresh.Write(data, r.dir, func(dst []byte, record T) ([]byte, error) {
		return append(hex.AppendEncode(dst, r.values.Append(nil, &record)), '\n'), nil
	})
}

func (r *result[T]) read() error {
	folder := os.DirFS(r.dir)
	return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(entry.Name(), "part-") {
			return err
		}
		part, err := fs.ReadFile(folder, path)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(part)) {
			if err := r.add(strings.TrimSuffix(line, "\n")); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *result[T]) add(line string) error {
	encoded, err := hex.DecodeString(line)
	if err != nil {
		return err
	}
	var record T
	err = r.values.Decode(encoded, &record, new(codec.Pool))
	r.records, r.encoded = append(r.records, record), append(r.encoded, line)
	return err
}

// sorted is the same records, in an order that depends on nothing else.
func (r *result[T]) sorted() *result[T] {
	sorted := &result[T]{values: r.values}
	for _, line := range slices.Sorted(slices.Values(r.encoded)) {
		_ = sorted.add(line) // it was decoded once before
	}
	return sorted
}

// difference says where r first departs from want, if it does. With roughly, floats may differ as rounding makes them.
func (r *result[T]) difference(want *result[T], roughly bool) string {
	for i := range min(len(r.encoded), len(want.encoded)) {
		if r.encoded[i] != want.encoded[i] && (!roughly || !cmp.Equal(r.records[i], want.records[i], rounding)) {
			return fmt.Sprintf("record %d of the result is %+v, not %+v", i+1, r.records[i], want.records[i])
		}
	}
	if len(r.records) != len(want.records) {
		return fmt.Sprintf("the result has %d records, not %d", len(r.records), len(want.records))
	}
	return ""
}

// rounding lets floats differ in their last digits, also where they were printed into a string.
var rounding = cmp.Options{
	cmpopts.EquateApprox(1e-5, 1e-12),
	cmpopts.EquateNaNs(),
	cmp.Exporter(func(reflect.Type) bool { return true }),
	cmp.Comparer(func(a, b string) bool { return roundDecimals(a) == roundDecimals(b) }),
}

var decimal = regexp.MustCompile(`\d+\.\d+`)

func roundDecimals(text string) string {
	return decimal.ReplaceAllStringFunc(text, func(number string) string {
		value, _ := strconv.ParseFloat(number, 64)
		return strconv.FormatFloat(value, 'g', 9, 64)
	})
}
