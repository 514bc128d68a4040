package plan

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// randomFiles returns groups of files that look like a folder's, and some whose names and paths are unrelated.
func randomFiles(random *rand.Rand) []File {
	text := func() string {
		var b strings.Builder
		for range random.IntN(5) {
			b.WriteString([]string{"a", "b", "/", "é", "\xff", "\x00"}[random.IntN(6)])
		}
		return b.String()
	}
	var files []File
	for range random.IntN(6) {
		namePrefix, pathPrefix := text(), text()
		if random.IntN(2) == 0 {
			pathPrefix += namePrefix
		}
		for range random.IntN(1 << random.IntN(13)) {
			tail := text()
			f := File{
				Name: namePrefix + tail, Path: pathPrefix + tail, Size: random.Int64N(1 << random.IntN(40)), Version: text(),
				Inode: random.Uint64(), ChangeTime: int64(random.Uint64()),
			}
			if random.IntN(2000) == 0 {
				f.Path = text()
			}
			files = append(files, f)
		}
	}
	return files
}

func wantFiles(t *testing.T, what string, list FileList, want []File) {
	t.Helper()
	if list.Len() != len(want) {
		t.Fatalf("%s: %d files, want %d", what, list.Len(), len(want))
	}
	for i, f := range list.All() {
		if f != want[i] || list.Size(i) != f.Size {
			t.Fatalf("%s: file %d is %+v, want %+v", what, i, f, want[i])
		}
	}
}

func TestFileListIsLikeASlice(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			files, others := randomFiles(random), randomFiles(random)
			list := FileListOf(files...)

			var kept []File
			for i, f := range files {
				if i%3 != 1 {
					f.Name = "a/" + f.Name
					kept = append(kept, f)
				}
			}
			derived := list.Filter(func(i int) bool { return i%3 != 1 }).WithNamePrefix("a/")
			wantFiles(t, "filtered and renamed", derived, kept)
			wantFiles(t, "joined", ConcatFileLists(derived, FileList{}, FileListOf(others...), list), slices.Concat(kept, others, files))
			wantFiles(t, "the original", list, files)

			slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
			files = slices.CompactFunc(files, func(a, b File) bool { return a.Name == b.Name })
			var b FileListBuilder
			for _, i := range random.Perm(len(files)) {
				b.Add(files[i])
			}
			wantFiles(t, "sorted", b.FinishSorted(), files)
			wantFiles(t, "built again", b.Finish(), nil)
		})
	}
}

// randomSplits returns the same splits in both forms. Most ranges follow on from the one before, as a cut's do.
func randomSplits(random *rand.Rand) (list SplitList, splits []Split) {
	files := randomFiles(random)
	list = NewSplitList(FileListOf(files...))
	for file := 0; file < len(files); file += []int{1, 1, 1, 1, 1, 0, 2, -min(file, 1)}[random.IntN(8)] {
		r := Range{File: files[file], End: files[file].Size, FileIndex: file}
		if random.IntN(6) == 0 {
			r.End = random.Int64N(r.End + 1)
		}
		if random.IntN(6) == 0 {
			r.Start = random.Int64N(r.End + 1)
		}
		if len(splits) == 0 || random.IntN(10) == 0 {
			list.Add(file, r.Start, r.End)
			splits = append(splits, nil)
		} else {
			list.Extend(file, r.Start, r.End)
		}
		splits[len(splits)-1] = append(splits[len(splits)-1], r)
	}
	return list, splits
}

func wantSplits(t *testing.T, what string, list SplitList, want []Split) {
	t.Helper()
	all := slices.Concat(want...)
	if list.Len() != len(want) || list.Bytes() != all.Bytes() {
		t.Fatalf("%s: %d splits of %d bytes, want %d of %d", what, list.Len(), list.Bytes(), len(want), all.Bytes())
	}
	for i := range list.Len() {
		if split := list.At(i); !slices.Equal(split, want[i]) {
			t.Fatalf("%s: split %d is %#v, want %#v", what, i, split, want[i])
		}
	}
	var ranges Split
	for r := range list.Ranges() {
		if ranges = append(ranges, r); list.files.At(r.FileIndex) != r.File {
			t.Fatalf("%s: file %d is not that of %v", what, r.FileIndex, r)
		}
	}
	if !slices.Equal(ranges, all) {
		t.Fatalf("%s: the ranges are not those of the splits", what)
	}
}

func TestSplitListIsLikeASlice(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			list, splits := randomSplits(random)
			wantSplits(t, "as built", list, splits)

			var surveyed []Split
			for _, r := range slices.Concat(splits...) {
				if r.End < r.File.Size {
					surveyed = append(surveyed, Split{r})
				}
			}
			wantSplits(t, "surveyed", SurveySplits(list), surveyed)

			ranges, seekable := 1+random.IntN(1<<random.IntN(12)), func(f File) bool { return f.Inode%4 > 0 }
			wantSplits(t, "sampled", SampleSplits(list, ranges, seekable), naiveSample(slices.Concat(splits...), ranges, seekable))
		})
	}
}

// naiveSample is SampleSplits on plain slices.
func naiveSample(input Split, ranges int, seekable func(File) bool) []Split {
	if ranges == 1 || input.Bytes() == 0 {
		return nil
	}
	stride := max(input.Bytes()/int64(max(min(8*ranges, 1024), min(ranges, 8192), 64)), 1)
	size := min(max(stride/4, 1), 8<<10)
	var sample Split
	var passed, next int64
	for _, r := range input {
		end := passed + r.End - r.Start
		if next < end && !seekable(r.File) {
			sample, next = append(sample, r), max(end, next+4*stride)
		}
		for ; next < end; next += stride {
			start := r.Start + next - passed
			sample = append(sample, Range{File: r.File, Start: start, End: min(start+size, r.End), FileIndex: r.FileIndex})
		}
		passed = end
	}
	return []Split{sample}
}

// All that is allocated counts here, garbage included, so this bounds the peak too.
func TestListsAreCompact(t *testing.T) {
	const count, name, version = 100_000, "folder/file-0123456", "3k-dkw0hgm1mmyo"
	file := File{Name: name, Path: "/a/long/way/down/from/the/root/of/the/file/system/" + name, Size: 1, Version: version}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var b FileListBuilder
	for range count {
		b.Add(file)
	}
	splits := NewSplitList(b.FinishSorted().WithNamePrefix("system/"))
	for i := range count {
		splits.Extend(i, 0, 1)
	}
	runtime.ReadMemStats(&after)
	if each := int(after.TotalAlloc-before.TotalAlloc)/count - len(name) - len(version); each > 56 {
		t.Errorf("a file takes %d bytes, besides its name and version", each)
	}
}
