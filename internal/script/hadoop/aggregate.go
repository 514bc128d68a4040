package hadoop

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// aggregator folds the values of one key.
type aggregator struct {
	add    func(value string) error
	result func() string
}

// aggregators is by name in lower case.
var aggregators = map[string]func() aggregator{
	"longvaluesum":   func() aggregator { return foldLongs(0, func(a, b int64) int64 { return a + b }) },
	"longvaluemax":   func() aggregator { return foldLongs(math.MinInt64, func(a, b int64) int64 { return max(a, b) }) },
	"longvaluemin":   func() aggregator { return foldLongs(math.MaxInt64, func(a, b int64) int64 { return min(a, b) }) },
	"doublevaluesum": sumDoubles,
	"stringvaluemax": func() aggregator { return pickString(+1) },
	"stringvaluemin": func() aggregator { return pickString(-1) },
	"uniqvaluecount": countUnique,
	"valuehistogram": histogram,
}

// aggregate is the Fold of -reducer aggregate. Each key is "Function:id", and gives a line with the id and the result.
func aggregate(stored packing, separator string) func(iter.Seq2[[]byte, []byte], func([]byte)) error {
	return func(records iter.Seq2[[]byte, []byte], emit func([]byte)) error {
		var group, line []byte
		var current aggregator
		finish := func() {
			if current.result != nil {
				emit(append(append(line, separator...), current.result()...))
			}
		}
		for storedKey, storedValue := range records {
			key, value := stored.load(storedKey, storedValue)
			if current.result == nil || !bytes.Equal(storedKey, group) {
				finish()
				function, id, named := bytes.Cut(key, []byte{':'})
				start := aggregators[string(bytes.ToLower(function))]
				if !named || start == nil {
					return fmt.Errorf("aggregate: the key %q does not start with a function, as LongValueSum:id does", key)
				}
				group, line, current = append(group[:0], storedKey...), append(line[:0], id...), start()
			}
			if err := current.add(string(value)); err != nil {
				return fmt.Errorf("aggregate: key %q: %w", key, err)
			}
		}
		finish()
		return nil
	}
}

func parseLong(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number of 64 bits", text)
	}
	return n, nil
}

func foldLongs(total int64, fold func(a, b int64) int64) aggregator {
	return aggregator{func(value string) error {
		n, err := parseLong(value)
		total = fold(total, n)
		return err
	}, func() string { return strconv.FormatInt(total, 10) }}
}

func sumDoubles() aggregator {
	var sum float64
	return aggregator{func(value string) error {
		x, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil && !math.IsInf(x, 0) { // too large a number is infinite, as in Java
			return fmt.Errorf("%q is not a number", value)
		}
		sum += x
		return nil
	}, func() string { return formatDouble(sum) }}
}

// pickString keeps the greatest value or, with a sign of -1, the least. Java compares UTF-16 units.
func pickString(sign int) aggregator {
	var best string
	var bestUnits []uint16
	first := true
	return aggregator{func(value string) error {
		if units := utf16.Encode([]rune(value)); first || slices.Compare(units, bestUnits) == sign {
			best, bestUnits, first = value, units, false
		}
		return nil
	}, func() string { return best }}
}

func countUnique() aggregator {
	seen := map[string]bool{}
	return aggregator{func(value string) error {
		seen[value] = true
		return nil
	}, func() string { return strconv.Itoa(len(seen)) }}
}

// histogram takes values, each perhaps with a tab and a count, and describes how often they occur.
func histogram() aggregator {
	frequencies := map[string]int64{}
	return aggregator{func(value string) (err error) {
		count := int64(1)
		if tab := strings.LastIndexByte(value, '\t'); tab >= 0 {
			count, err = parseLong(value[tab+1:])
			value = value[:tab]
		}
		frequencies[value] += count
		return err
	}, func() string {
		counts := slices.Sorted(maps.Values(frequencies))
		n := len(counts)
		var total int64
		for _, count := range counts {
			total += count
		}
		mean, squares := float64(total)/float64(n), 0.0
		for _, count := range counts {
			distance := float64(count) - mean
			squares += float64(distance * distance) // the conversion rules out a fused multiply-add
		}
		return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s", n, counts[0], counts[n/2], counts[n-1],
			formatDouble(mean), formatDouble(math.Sqrt(squares/float64(n))))
	}}
}

// formatDouble writes a number as Java does: 2.0, 0.001, 1.0E7, 1.5E-4.
func formatDouble(x float64) string {
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, +1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(x, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "E" + strconv.Itoa(power)
}
