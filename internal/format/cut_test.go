package format

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/thresh/thresh/internal/plan"
)

func splittable(f plan.File) bool { return Splittable(f, Options{}) }

func TestCutCoversEveryByteInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		size := 1 + rng.Int64N(1<<rng.IntN(20))
		var files, covered []plan.File
		for i := range rng.IntN(12) {
			name := strconv.Itoa(i) + []string{"", ".txt", ".Gz"}[rng.IntN(3)]
			files = append(files, plan.File{Name: name, Size: rng.Int64N(5*size) >> rng.IntN(12)})
		}
		var next int64
		for _, split := range splitsOf(Cut(plan.FileListOf(files...), size, splittable)) {
			if len(split) == 0 || split.Bytes() > size && (len(split) > 1 || splittable(split[0].File)) {
				t.Fatalf("at size %d, a split is %v", size, split)
			}
			for _, r := range split {
				if r.Start != next || !r.IsWhole() && (!splittable(r.File) || r.End-r.Start < size/2) {
					t.Fatalf("at size %d, after offset %d comes %v", size, next, r)
				}
				if next = r.End; next == r.File.Size {
					covered, next = append(covered, r.File), 0
				}
			}
		}
		if !slices.Equal(covered, files) {
			t.Fatalf("covered %v of %v", covered, files)
		}
	}
}

func TestCutPacksTinyFiles(t *testing.T) {
	files := slices.Repeat([]plan.File{{Name: "tiny", Size: 100}}, 100_000)
	if n := Cut(plan.FileListOf(files...), 64<<20, splittable).Len(); n < 10 || n > 50 {
		t.Errorf("%d tasks", n)
	}
}

// naiveCut is Cut on plain slices. A job without a shuffle writes a part for each split, so the two must not differ.
func naiveCut(files []plan.File, splitSize int64) (splits []plan.Split) {
	var room int64
	for i, f := range files {
		if f.Size > splitSize && splittable(f) {
			var start int64
			for left := (f.Size-1)/splitSize + 1; left > 0; left-- {
				end := start + (f.Size-start)/left
				splits, start = append(splits, plan.Split{{File: f, Start: start, End: end, FileIndex: i}}), end
			}
			room = 0
			continue
		}
		if f.Size+plan.OpeningCost > room {
			splits, room = append(splits, nil), splitSize
		}
		splits[len(splits)-1] = append(splits[len(splits)-1], plan.Range{File: f, End: f.Size, FileIndex: i})
		room -= f.Size + plan.OpeningCost
	}
	return splits
}

func TestCutIsLikeTheNaiveCut(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		size := 1 + rng.Int64N(1<<rng.IntN(22))
		files := make([]plan.File, rng.IntN(200))
		for i := range files {
			name := strconv.Itoa(i) + []string{"", ".txt", ".gz"}[rng.IntN(3)]
			files[i] = plan.File{Name: name, Path: "/in/" + name, Size: rng.Int64N(5*size) >> rng.IntN(24)}
		}
		got := splitsOf(Cut(plan.FileListOf(files...), size, splittable))
		if want := naiveCut(files, size); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func splitsOf(list plan.SplitList) (splits []plan.Split) {
	for i := range list.Len() {
		splits = append(splits, list.At(i))
	}
	return splits
}
