package hadoop

import (
	"bytes"
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseSpecs(t *testing.T) {
	for options, want := range map[string][]keySpec{
		" ":                 nil,
		"-k2":               {{2, 1, 0, 0, false, false}},
		"-k 3.2n,4.5r":      {{3, 2, 4, 5, true, true}},
		"-k1,1.0 -r -k2,2n": {{1, 1, 1, 0, false, true}, {2, 1, 2, 0, true, false}},
		"-n -r":             {{1, 1, 0, 0, true, true}},
	} {
		if got, err := parseSpecs(options); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %v, %v", options, got, err)
		}
	}
	for _, options := range []string{"-k", "-k0", "-k1.0", "-k1,", "-k1g", "-rn", "k1", "-k99999999999999999999"} {
		if _, err := parseSpecs(options); err == nil {
			t.Errorf("%q was accepted", options)
		}
	}
}

// naiveCut finds a spec's bytes by splitting the key.
func naiveCut(key, separator string, spec keySpec) (string, bool) {
	fields := strings.SplitAfter(key, separator)
	if spec.field > len(fields) {
		return "", false
	}
	startOf := func(field int) int { return len(strings.Join(fields[:field-1], "")) }
	start, end := startOf(spec.field)+spec.byte-1, len(key)
	switch {
	case spec.endField == 0 || spec.endField > len(fields):
	case spec.endByte > 0:
		end = min(end, startOf(spec.endField)+spec.endByte)
	case spec.endField < len(fields):
		end = startOf(spec.endField+1) - len(separator)
	}
	if start >= end {
		return "", start < len(key)
	}
	return key[start:end], true
}

var numberStart = regexp.MustCompile(`^(-?)(\d*)(?:\.(\d*))?`)

func naiveNumber(text string) *big.Rat {
	parts := numberStart.FindStringSubmatch(text)
	number, _ := new(big.Rat).SetString(parts[1] + "0" + parts[2] + "." + parts[3] + "0")
	return number
}

func naiveCompare(a, b, separator string, specs []keySpec) int {
	for _, spec := range specs {
		x, hasX := naiveCut(a, separator, spec)
		y, hasY := naiveCut(b, separator, spec)
		order := cmp.Compare(x, y)
		switch {
		case hasX && !hasY:
			order = +1
		case hasY && !hasX:
			order = -1
		case spec.numeric:
			order = naiveNumber(x).Cmp(naiveNumber(y))
		}
		if spec.reverse {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func checkOrder(t interface{ Fatalf(string, ...any) }, options, separator, a, b string) {
	specs, err := parseSpecs(options)
	if err != nil || separator == "" {
		return
	}
	fields := keyFields{[]byte(separator), specs}
	got := bytes.Compare(fields.appendSortKey(nil, []byte(a)), fields.appendSortKey(nil, []byte(b)))
	if want := naiveCompare(a, b, separator, specs); got != want {
		t.Fatalf("%q and %q compare as %d under %q with %q, want %d", a, b, got, options, separator, want)
	}
}

func TestSortKeysCompareAsTheFieldsDo(t *testing.T) {
	options := rapid.StringMatching(`((-k[1-3](\.[1-3])?n?r?(,[1-3](\.[0-3])?)?|-n|-r) ){1,3}`)
	keys := rapid.StringMatching(`[-0019.::aé\x00]{0,8}`)
	rapid.Check(t, func(t *rapid.T) {
		options, separator := options.Draw(t, "options"), rapid.SampledFrom([]string{":", "::", "."}).Draw(t, "separator")
		for range 20 {
			checkOrder(t, options, separator, keys.Draw(t, "a"), keys.Draw(t, "b"))
		}
	})
}

func FuzzKeySpecs(f *testing.F) {
	f.Add("-k2,2nr -k1.2,1.3", ":", "abc:-1.50", "abd:-1.5")
	f.Add("-n -k 3,1", "--", "a---b--", "")
	f.Fuzz(func(t *testing.T, options, separator, a, b string) { checkOrder(t, options, separator, a, b) })
}

func TestPartitioners(t *testing.T) {
	const byFields = keyPartitioner + "=KeyFieldBasedPartitioner"
	for _, c := range []struct {
		defines []string
		key     string
		hash    int
	}{
		{nil, "xy", (31+'x')*31 + 'y'},
		{nil, "\x80", 1<<31 + 31 - 128}, // negative, until its sign is masked
		{[]string{byFields}, "ß𝄞", ('ß'*31+0xd834)*31 + 0xdd1e},
		{[]string{byFields, keyPartitionerOptions + "=-k3,3 -k9 -k1,2"}, "a\tb\tc", (('c'*31+'a')*31+'\t')*31 + 'b'},
		{[]string{byFields, keyPartitionerOptions + "=-k1.2,1.4"}, "ab\tcd", ('b'*31+'\t')*31 + 'c'},
		{[]string{byFields, keyPartitionerOptions + "=-k1,1"}, "", 0},
	} {
		conf := newConf()
		for _, option := range c.defines {
			if err := conf.define(option); err != nil {
				t.Fatal(err)
			}
		}
		const partitions = 99_991
		partition, _ := conf.partitioner(printing{})
		if got := partition([]byte(c.key), partitions); got != c.hash%partitions || conf.err != nil {
			t.Errorf("%q, %q: partition %d, want %d (%v)", c.defines, c.key, got, c.hash%partitions, conf.err)
		}
	}
}
