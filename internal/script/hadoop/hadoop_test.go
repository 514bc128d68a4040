package hadoop

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/script"
)

func TestAggregate(t *testing.T) {
	for _, c := range []struct{ function, values, want string }{
		{"LongValueSum", "4|-9|+1", "-4"},
		{"LongValueSum", "9223372036854775807|1", "-9223372036854775808"},
		{"LongValueMax", "-4|-9", "-4"},
		{"LONGVALUEMIN", "4|9", "4"},
		{"DoubleValueSum", "0.1| 0.2", "0.30000000000000004"},
		{"DoubleValueSum", "9999999|1", "1.0E7"},
		{"DoubleValueSum", "-0.00025", "-2.5E-4"},
		{"DoubleValueSum", "1e999", "Infinity"},
		{"StringValueMax", "b|𝄞|\uffee|", "\uffee"},
		{"StringValueMin", "b|ab|c", "ab"},
		{"UniqValueCount", "a|b|a|", "3"},
		{"ValueHistogram", "a|b\t2|c\t5|a\t6|d\td\t2", "4\t2\t5\t7\t4.0\t2.1213203435596424"},
		{"LongValueSum", "1.5", `error: "1.5" is not a whole number`},
		{"DoubleValueSum", "", `error: "" is not a number`},
		{"ValueHistogram", "a\tb", `error: "b" is not a whole number`},
		{"Median", "1", `error: "Median:id" does not start with a function`},
	} {
		var got string
		err := aggregate(packing{}, "=")(func(yield func(key, value []byte) bool) {
			for value := range strings.SplitSeq(c.values, "|") {
				if !yield([]byte(c.function+":id"), []byte(value)) {
					return
				}
			}
		}, func(line []byte) { got += string(line) })
		if complaint, fails := strings.CutPrefix(c.want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), complaint) {
				t.Errorf("%v: %v", c, err)
			}
		} else if err != nil || got != "id="+c.want {
			t.Errorf("%v: %q, %v", c, got, err)
		}
	}
}

func TestRewriteLeavesValuesAlone(t *testing.T) {
	flags := Register(pflag.NewFlagSet("", pflag.ContinueOnError))
	const want = "-Da=b -D -x=y --lazyOutput --mapper -reducer --input - --input=-io --help"
	for _, given := range []string{"-Da=b -D -x=y -lazyOutput -mapper -reducer -input - -input=-io -info", want} {
		if got := strings.Join(flags.Rewrite(strings.Fields(given)), " "); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}

func TestRewriteRepeatsAFlagForEachValue(t *testing.T) {
	flags := Register(pflag.NewFlagSet("", pflag.ContinueOnError))
	const want = "--input a --input - --input b --file -c --file d --cacheFile e --cacheFile f --cacheArchive g --cacheArchive h " +
		"--files i j --cmdenv k l --mapper -input m -- -file n o"
	for _, given := range []string{"-input a - b -file -c d -cacheFile e f -cacheArchive g h -files i j -cmdenv k l -mapper -input m -- -file n o", want} {
		if got := strings.Join(flags.Rewrite(strings.Fields(given)), " "); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}

// FuzzDefine requires that a -D is either refused, or gives a job that has the value and can cut and route a line.
func FuzzDefine(f *testing.F) {
	for _, option := range []string{"a=b=c", "=", "mapred.reduce.tasks=-1", "stream.map.output.field.separator=",
		"stream.num.map.output.key.fields=3", "mapred.text.key.comparator.options=-k2n", "num.key.fields.for.partition=2",
		"mapred.map.child.env=A=$B,A={{C}}", "mapreduce.map.env.A=${a.b}", "mapred.input.format.class=NLineInputFormat"} {
		f.Add(option, []byte("a\t1\tc"))
	}
	f.Fuzz(func(t *testing.T, option string, line []byte) {
		flags := Register(pflag.NewFlagSet("", pflag.ContinueOnError))
		flags.inputs, flags.mapper, flags.partitioner = []string{"in"}, "cat", "KeyFieldBasedPartitioner"
		flags.defines = []string{keyComparator + "=KeyFieldBasedComparator", option}
		config := driver.Config{Spec: flow.Spec{Output: "out"}}
		var job *script.Job
		err := flags.Translate(nil, &config, func(j *script.Job, _ *driver.Config) error {
			job = j
			return nil
		})
		key, value, wellFormed := strings.Cut(option, "=")
		if err != nil {
			return
		}
		if !wellFormed || config.Validate() != nil {
			t.Fatalf("%q was accepted", option)
		}
		c := newConf()
		if err := c.define(option); err != nil || c.values[presentName(strings.TrimSpace(key))] != value {
			t.Fatalf("%q set %q", option, c.values)
		}
		for _, variable := range expand(c.variables(keyMapEnv), "") {
			if strings.IndexByte(variable, '=') < 1 {
				t.Fatalf("%q set the variable %q", option, variable)
			}
		}
		if job.Reduce != nil {
			route, key, value := job.Map.NewCut()(line)
			if partition := job.Partition(route, 7); partition < 0 || partition >= 7 {
				t.Fatalf("partition %d of 7", partition)
			}
			if joined := slices.Concat(job.Reduce.Join(key, value)); !strings.HasPrefix(string(joined), string(route)) {
				t.Fatalf("%q came back as %q", line, joined)
			}
		}
	})
}

func FuzzSplitCommand(f *testing.F) {
	f.Add(`a  'b c'd"e'f" '' "open`)
	f.Fuzz(func(t *testing.T, text string) {
		var want []string
		var word []byte
		end := func() {
			if len(word) > 0 {
				want, word = append(want, string(word)), nil
			}
		}
		closer := byte(' ')
		for _, char := range []byte(text) {
			switch {
			case char == closer:
				end()
				closer = ' '
			case closer == ' ' && (char == '"' || char == '\''):
				end()
				closer = char
			default:
				word = append(word, char)
			}
		}
		end()
		if got := splitCommand(text); !slices.Equal(got, want) {
			t.Fatalf("%q gave %q, want %q", text, got, want)
		}
	})
}
