package labplugin

import (
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// Real plugins are loaded by the suite in package mr, which builds them anyway.

type pair struct{ Key, Value string }

func TestMapOfTheSameLayout(t *testing.T) {
	type theirs struct {
		Key   string `json:"k"`
		Value string
	}
	mapf, ok := asMap[pair](func(name, contents string) (pairs []theirs) {
		for word := range strings.FieldsSeq(contents) {
			pairs = append(pairs, theirs{word, name})
		}
		return pairs
	})
	if !ok {
		t.Fatal("refused")
	}
	if got := mapf("f", "a b"); !slices.Equal(got, []pair{{"a", "f"}, {"b", "f"}}) {
		t.Errorf("got %v", got)
	}
	if got := mapf("f", ""); len(got) != 0 {
		t.Errorf("got %v", got)
	}
}

func TestOtherMapsAreRefused(t *testing.T) {
	for _, symbol := range []any{
		nil,
		new(int),
		func(string, string) {},
		func(string) []pair { return nil },
		func(string, []byte) []pair { return nil },
		func(string, string) pair { return pair{} },
		func(string, string) []*pair { return nil },
		func(string, string) []struct{ Value, Key string } { return nil },
		func(string, string) []struct{ Key, Value, More string } { return nil },
	} {
		if _, ok := asMap[pair](symbol); ok {
			t.Errorf("accepted %T", symbol)
		}
	}
}

func TestMismatchedBuildsAreExplained(t *testing.T) {
	build := func(description string) *debug.BuildInfo {
		words := strings.Fields(description)
		info := &debug.BuildInfo{GoVersion: words[0]}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			info.Settings = append(info.Settings, debug.BuildSetting{Key: key, Value: value})
		}
		return info
	}
	const program, plugin = "go1.26.1 -buildmode=exe ", "go1.26.1 -buildmode=plugin "
	for _, c := range []struct{ plugin, program, advice string }{
		{plugin + "-race=true", program + "-race=true", ""},
		{program, program, "go build -buildmode=plugin"},
		{"go1.25.4 -buildmode=plugin", program, "built with go1.25.4 and this program with go1.26.1: rebuild the plugin with go1.26.1"},
		{plugin + "-race=true", program, "rebuild the plugin without -race"},
		{plugin, program + "-trimpath=true", "rebuild the plugin with -trimpath"},
		{plugin + "GOARCH=arm64", program + "GOARCH=amd64", "rebuild it with GOARCH=amd64"},
		{plugin, program + "CGO_ENABLED=0", "rebuild it with CGO_ENABLED=1"},
	} {
		err := compareBuilds("app.so", build(c.plugin), build(c.program))
		if (err == nil) != (c.advice == "") || err != nil && !strings.HasSuffix(err.Error(), c.advice) {
			t.Errorf("%q in %q: got %v, want advice %q", c.plugin, c.program, err, c.advice)
		}
	}
}
