package output

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/storage"
)

func TestBeginRefusesWhatIsNotItsToReplace(t *testing.T) {
	cases := []struct {
		earlier, overwrite bool
		add                files
		want               string
	}{
		{earlier: true, want: "--overwrite"},
		{add: files{"out/notes.txt": "mine"}, want: "notes.txt"},
		{overwrite: true, add: files{"out/part-00000": "another tool's"}, want: "part-00000"},
		{overwrite: true, add: files{"out/_SUCCESS": ""}, want: "another program"},
		{overwrite: true, add: files{"out/_SUCCESS": `{"format":"thresh-output","version":2}`}, want: "version 2"},
		{earlier: true, overwrite: true, add: files{"out/de/notes.txt": "mine"}, want: "de/notes.txt"},
		{earlier: true, overwrite: true, add: files{"out/.git/HEAD": "mine"}, want: ".git"},
	}
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		for _, c := range cases {
			s := newSite(t)
			if c.earlier {
				check(t, newJob("old", oldParts).run(t.Context(), s.fsys, s.out()))
			}
			for name, content := range c.add {
				s.put(t, name, content)
			}
			before := s.read(t, s.root)
			o, err := Open(t.Context(), s.fsys, s.out(), Options{Overwrite: c.overwrite})
			check(t, err)
			if err := o.Begin(t.Context(), "new"); !errors.Is(err, ErrExists) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
			check(t, o.Close(t.Context(), true))
			if after := s.read(t, s.root); !maps.Equal(before, after) {
				t.Errorf("%+v: left %q", c, after)
			}
		}
	})
}

func TestFilesAddedDuringTheJobAreKept(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		check(t, newJob("old", oldParts).run(t.Context(), s.fsys, s.out()))
		o, err := Open(t.Context(), s.fsys, s.out(), Options{Overwrite: true})
		check(t, err)
		check(t, o.Begin(t.Context(), "new"))
		s.put(t, "out/notes.txt", "mine")
		if err := o.Prepare(t.Context(), nil, Notes{}); !errors.Is(err, ErrExists) || o.Publish(t.Context()) == nil {
			t.Errorf("got %v", err)
		}
		check(t, o.Close(t.Context(), false))
	})
}

func TestDamagedOutputCanBeReplaced(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		check(t, newJob("old", oldParts).run(t.Context(), s.fsys, s.out()))
		check(t, s.fsys.RemoveAll(t.Context(), s.out()+"/part-00001"))
		check(t, newJob("new", newParts).run(t.Context(), s.fsys, s.out()))
		s.expect(t, "after replacing", newParts)
	})
}

func TestSecondJobIsRefused(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		first := begin(t, s, "first")
		if _, err := Open(t.Context(), s.fsys, s.out()+"/", Options{Overwrite: true}); !errors.Is(err, storage.ErrLocked) {
			t.Errorf("got %v", err)
		}
		commitAndClose(t, first)
		s.expect(t, "after the first job", files{})
	})
}

func TestOpenRefusesBadPlaces(t *testing.T) {
	s := sites["local"](t)
	s.put(t, "in/a.txt", "")
	t.Chdir(s.root)
	check(t, errors.Join(os.Symlink("in", "link"), os.Symlink("in/a.txt", "file-link")))
	for _, c := range []struct{ dir, input, want string }{
		{"in/out", "in", "inside the input"},
		{"in/new/out", "link", "inside the input"},
		{"link/out", "in", "inside the input"},
		{"in/", "link", "also an input"},
		{"in", "link/a.txt", "inside the output"},
		{"in", "file-link", "inside the output"},
		{"s3://b/in/out", "s3://b/in/", "inside the input"},
		{"s3://b", "s3://b/in", "inside the output"},
		{".", "s3://b/in", "the current folder"},
		{"in/a.txt", "s3://b/in", "output in/a.txt already exists, and is a file"},
		{"in-sorted", "in", "<nil>"},
		{"in/out", "in/a.txt", "<nil>"},
		{"new/deep/out", "in", "<nil>"},
	} {
		input, err := storage.Abs(c.input)
		check(t, err)
		o, err := Open(t.Context(), s.fsys, c.dir, Options{Overwrite: true, Inputs: slices.Values([]string{input})})
		if err == nil {
			err = o.Begin(t.Context(), "job")
			check(t, o.Close(t.Context(), false))
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if left, err := os.ReadDir("."); len(left) != 3 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestOverlapNamesTheFirstInputInByteOrder(t *testing.T) {
	inputs := []string{"s3://b/elsewhere", "s3://b/out/b", "s3://b/out/a", "s3://b/out/c", "s3://b/out/a"}
	for range 2 {
		if err := refuseOverlap("out", "s3://b/out", slices.Values(inputs)); fmt.Sprint(err) != "input s3://b/out/a is inside the output out" {
			t.Errorf("%v: got %v", inputs, err)
		}
		slices.Reverse(inputs)
	}
}
