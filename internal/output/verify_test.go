package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// golden is an output as version 1 writes it. It must never change.
const golden = "testdata/v1"

func TestGoldenOutput(t *testing.T) {
	got, err := Verify(t.Context(), storage.Local{}, golden)
	if want := (Summary{Parts: 2, Records: 2, Bytes: 13, Rejected: 1}); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}

	s := sites["local"](t)
	parts := s.read(t, golden)
	want := parts[storage.ManifestName]
	delete(parts, storage.ManifestName)
	check(t, newJob("golden", parts).run(t.Context(), s.fsys, s.out()))
	if got := s.read(t, s.out())[storage.ManifestName]; got != want {
		t.Errorf("the manifest is now written as\n%s", got)
	}
}

func TestVerifyNamesEveryFault(t *testing.T) {
	onEverySite(t, func(t *testing.T, newSite func(*testing.T) site) {
		s := newSite(t)
		if _, err := Verify(t.Context(), s.fsys, s.out()); !strings.Contains(fmt.Sprint(err), "no _SUCCESS") {
			t.Errorf("without an output: %v", err)
		}
		parts := files{"a": "sound", "b": "flipped", "c": "cut short", "d/part": "lost"}
		check(t, newJob("job", parts).run(t.Context(), s.fsys, s.out()))
		for name, content := range (files{"b": "flopped", "c": "cut", "e/part": "", plan.RejectedName: "", ".DS_Store": ""}) {
			s.put(t, "out/"+name, content)
		}
		check(t, s.fsys.RemoveAll(t.Context(), s.out()+"/d"))

		_, err := Verify(t.Context(), s.fsys, s.out())
		lines := strings.Split(fmt.Sprint(err), "\n")
		want := []string{
			plan.RejectedName + ": extra", "b: damaged: its checksum", "c: damaged: it has 3 bytes, not 9", "d/part: missing",
			"e/part: extra",
		}
		for i := range want {
			if len(lines) != len(want) || !strings.HasPrefix(lines[i], s.out()+"/"+want[i]) {
				t.Fatalf("got %v\nwant %q", err, want)
			}
		}
	})
}

var badManifests = map[string]string{
	``:                       "another program",
	`{"version":1}`:          "another program",
	`{"format":"thresh-outp`: "damaged",
	`{"format":"thresh-output","version":2,"parts":"of a new shape"}`:            "version 2",
	`{"format":"thresh-output","version":1,"parts":[{"name":"../secret"}]}`:      "../secret",
	`{"format":"thresh-output","version":1,"parts":[{"name":"/abs"}]}`:           "/abs",
	`{"format":"thresh-output","version":1,"parts":[{"name":"a"},{"name":"a"}]}`: "two parts",
	`{"format":"thresh-output","version":1,"parts":[{"name":"a","bytes":-1}]}`:   "negative",
	`{"format":"thresh-output","version":1,"rejected":{"name":"../secret"}}`:     "../secret",
}

func TestVerifyRefusesBadManifests(t *testing.T) {
	for text, want := range badManifests {
		s := sites["bucket"](t)
		s.put(t, "out/_SUCCESS", text)
		_, err := Verify(t.Context(), s.fsys, s.out())
		if got := fmt.Sprint(err); !strings.HasPrefix(got, s.out()+"/_SUCCESS: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	seed, err := os.ReadFile(golden + "/_SUCCESS")
	check(f, err)
	f.Add(seed)
	for text := range badManifests {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseManifest(data)
		if err != nil {
			return
		}
		for name := range m.names() {
			if !filepath.IsLocal(name) || name == "." || name == storage.ManifestName {
				t.Fatalf("accepted the name %q", name)
			}
		}
		first, err := m.encode()
		check(t, err)
		m, err = parseManifest(first)
		check(t, err)
		if second, err := m.encode(); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s, %v", first, second, err)
		}
	})
}

func TestManifestIsEncodedAsMarshalIndentWould(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func() string { return []string{"", "part-00000", `"parts": [`, "<é>\n\\", "\xff"}[random.IntN(5)] }
		newEntry := func() entry { return entry{text(), random.Int64(), random.Int64N(9), text()} }
		m := &manifest{Format: manifestFormat, Version: manifestVersion, Job: text(), Parts: [][]entry{nil, {}}[random.IntN(2)]}
		for range random.IntN(4) {
			m.Parts = append(m.Parts, newEntry())
		}
		if random.IntN(2) == 0 {
			m.Rejected = new(newEntry())
		}
		want, err := json.MarshalIndent(m, "", "  ")
		check(t, err)
		if got, err := m.encode(); string(got) != string(want)+"\n" || err != nil {
			t.Fatalf("seed %d: got %s, %v; want %s", seed, got, err, want)
		}
	}
}

// The manifest of a table, as it was first written. It must never change.
func TestGoldenNotes(t *testing.T) {
	want := plan.Table{Format: plan.CSV, Delimiter: ";", NoHeader: true, NoQuotes: true, DecimalComma: true}
	if _, err := Verify(t.Context(), storage.Local{}, "testdata/v1-table"); err != nil {
		t.Error(err)
	}
	if got, found := NotesOf(t.Context(), storage.Local{}, "testdata/v1-table"); !found || got.Table != want {
		t.Errorf("got %+v", got)
	}
}
