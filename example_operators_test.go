package thresh_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/thresh/thresh"
)

// runRounds runs a job that may fail, and prints its output.
func runRounds(build func(job *thresh.Job) error) {
	if _, err := thresh.Run(context.Background(), thresh.Config{Stdout: os.Stdout}, build); err != nil {
		log.Fatal(err)
	}
}

func ExampleCollect() {
	runRounds(func(job *thresh.Job) error {
		words := thresh.Keep(thresh.FromSlice(job, []string{"a", "whale", "of", "a", "tale"}))
		longest, err := thresh.Collect(thresh.Top(words, 1, func(word string) int { return len(word) }))
		if err != nil {
			return err
		}
		thresh.WriteText(thresh.Filter(words, func(word string) bool { return 2*len(word) > len(longest[0]) }), job.Output())
		return nil
	})
	// Output:
	// whale
	// tale
}

func ExampleKeep() {
	halve := func(_ *thresh.Task, n int, emit func(int)) error {
		if n%2 == 0 {
			n /= 2
		}
		emit(n)
		return nil
	}
	runRounds(func(job *thresh.Job) error {
		numbers := thresh.Keep(thresh.FromSlice(job, []int{40, 7, 96}))
		for {
			even, err := thresh.Collect(thresh.Count(thresh.Filter(numbers, func(n int) bool { return n%2 == 0 })))
			if err != nil {
				return err
			} else if even[0] == 0 {
				thresh.WriteText(numbers, job.Output())
				return nil
			}
			halves := thresh.Keep(thresh.FlatMap(numbers, halve))
			thresh.Drop(numbers)
			numbers = halves
		}
	})
	// Output:
	// 5
	// 7
	// 3
}

func ExampleDecide() {
	runRounds(func(job *thresh.Job) error {
		// Every worker, and the job when it is resumed, sees the same time.
		now, err := thresh.Decide(job, func() (time.Time, error) { return time.Now(), nil })
		if err != nil {
			return err
		}
		years := thresh.FromSlice(job, []int{1851, 9999})
		thresh.WriteText(thresh.Filter(years, func(year int) bool { return year <= now.Year() }), job.Output())
		return nil
	})
	// Output: 1851
}

func ExampleFromSlice() {
	runOn("", func(job *thresh.Job) {
		thresh.WriteText(thresh.FromSlice(job, []thresh.Pair[string, int]{{"ant", 6}, {"crab", 10}}), "")
	})
	// Output:
	// ant	6
	// crab	10
}

func ExampleFilter() {
	runOn("# a comment\nkept\n", func(job *thresh.Job) {
		thresh.WriteText(thresh.Filter(thresh.ReadLines(job, "-"), func(line string) bool { return !strings.HasPrefix(line, "#") }), "")
	})
	// Output: kept
}

func ExampleDistinct() {
	runOn("to\nbe\nor\nto\nbe\n", func(job *thresh.Job) {
		thresh.WriteText(thresh.Distinct(thresh.ReadLines(job, "-")), "")
	})
	// Output:
	// be
	// or
	// to
}

var (
	capitals  = []thresh.Pair[string, string]{{"Peru", "Lima"}, {"Fiji", "Suva"}}
	languages = []thresh.Pair[string, string]{{"Peru", "Spanish"}, {"Peru", "Quechua"}, {"Mali", "Bambara"}}
)

func ExampleJoin() {
	runOn("", func(job *thresh.Job) {
		thresh.WriteText(thresh.Join(thresh.FromSlice(job, capitals), thresh.FromSlice(job, languages)), "")
	})
	// Output:
	// Peru	Lima	Spanish
	// Peru	Lima	Quechua
}

func ExampleLeftJoin() {
	runOn("", func(job *thresh.Job) {
		thresh.WriteJSON(thresh.LeftJoin(thresh.FromSlice(job, capitals), thresh.FromSlice(job, languages)), "")
	})
	// Output:
	// {"Key":"Fiji","Value":{"Left":"Suva","Right":null}}
	// {"Key":"Peru","Value":{"Left":"Lima","Right":"Spanish"}}
	// {"Key":"Peru","Value":{"Left":"Lima","Right":"Quechua"}}
}

func ExampleOuterJoin() {
	runOn("", func(job *thresh.Job) {
		all := thresh.OuterJoin(thresh.FromSlice(job, capitals), thresh.FromSlice(job, languages))
		unmatched := thresh.Filter(all, func(p thresh.Pair[string, thresh.Joined[*string, *string]]) bool {
			return p.Value.Left == nil
		})
		thresh.WriteText(unmatched, "")
	})
	// Output:
	// Mali		Bambara
}

func ExampleTop() {
	runOn("eel\nwhale\ncod\ncrab\n", func(job *thresh.Job) {
		thresh.WriteText(thresh.Top(thresh.ReadLines(job, "-"), 3, func(word string) int { return len(word) }), "")
	})
	// Output:
	// whale
	// crab
	// cod
}

func ExampleTopPerKey() {
	runOn("", func(job *thresh.Job) {
		scores := thresh.FromSlice(job, []thresh.Pair[string, int]{{"red", 3}, {"blue", 1}, {"red", 9}, {"red", 5}})
		thresh.WriteText(thresh.TopPerKey(scores, 2, func(score int) int { return score }), "")
	})
	// Output:
	// blue	1
	// red	9
	// red	5
}

func ExampleSort() {
	runOn("whale\neel\ncrab\ncod\n", func(job *thresh.Job) {
		thresh.WriteText(thresh.Sort(thresh.ReadLines(job, "-"), func(word string) int { return len(word) }), "")
	})
	// Output:
	// eel
	// cod
	// crab
	// whale
}

func ExampleCount() {
	runOn("one\ntwo\n", func(job *thresh.Job) { thresh.WriteText(thresh.Count(thresh.ReadLines(job, "-")), "") })
	// Output: 2
}

func ExampleSample() {
	runOn(strings.Repeat("line\n", 1000), func(job *thresh.Job) {
		thresh.WriteText(thresh.Count(thresh.Sample(thresh.ReadLines(job, "-"), 0.1, 42)), "")
	})
	// Output: 91
}

func ExampleShuffle() {
	runOn("a\nb\nc\nd\n", func(job *thresh.Job) { thresh.WriteText(thresh.Shuffle(thresh.ReadLines(job, "-"), 42), "") })
	// Output:
	// d
	// c
	// a
	// b
}

func ExamplePerTask() {
	runOn("Call me\nIshmael\n", func(job *thresh.Job) {
		// A task's own, so it needs no lock.
		buffer := thresh.PerTask(func(*thresh.Task) (*[]byte, error) { return new([]byte), nil })
		quoted := thresh.FlatMap(thresh.ReadLines(job, "-"), func(t *thresh.Task, line string, emit func(string)) error {
			scratch, err := buffer.Get(t)
			if err != nil {
				return err
			}
			*scratch = fmt.Appendf((*scratch)[:0], "%q", line)
			emit(string(*scratch))
			return nil
		})
		thresh.WriteText(quoted, "")
	})
	// Output:
	// "Call me"
	// "Ishmael"
}

func ExamplePerProcess() {
	runOn("call 555-0100\n", func(job *thresh.Job) {
		secret := `\d` // as from a flag
		digits := thresh.PerProcess(job, func(*thresh.Task) (*regexp.Regexp, error) { return regexp.Compile(secret) })
		masked := thresh.FlatMap(thresh.ReadLines(job, "-"), func(t *thresh.Task, line string, emit func(string)) error {
			pattern, err := digits.Get(t)
			if err != nil {
				return err
			}
			emit(pattern.ReplaceAllString(line, "#"))
			return nil
		})
		thresh.WriteText(masked, "")
	})
	// Output: call ###-####
}

func ExampleNamed() {
	_, err := thresh.Run(context.Background(), thresh.Config{Stdout: io.Discard}, func(job *thresh.Job) error {
		checked := thresh.FlatMap(thresh.FromSlice(job, []int{4, -1}), func(_ *thresh.Task, age int, _ func(int)) error {
			if age < 0 {
				return fmt.Errorf("nobody is %d years old", age)
			}
			return nil
		})
		thresh.WriteText(thresh.Named(checked, "check ages"), "")
		return nil
	})
	fmt.Println(err)
	// Output: check ages index 1: nobody is -1 years old
}
