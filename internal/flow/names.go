package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxName = 60

// Named adds name to those of the stages that compute some data, which is otherwise as it was.
func Named[T any](given Data[T], name string) Data[T] {
	in := given.Use("Named", Accepts{Partition: true, SortValues: true, Subfolders: true})
	in.kept = given.kept
	unprintable := func(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }
	if strings.TrimSpace(name) == "" || len(name) > maxName || strings.ContainsFunc(name, unprintable) {
		in.Builder.Misuse("%.80q cannot name a step: a name is 1 to %d bytes of text on one line", name, maxName)
	}
	for _, n := range in.nodes {
		if !slices.Contains(n.stage.names, name) {
			n.stage.names = append(n.stage.names, name)
		}
	}
	return in
}

// names is those that stages have been given, so that no two have the same.
type names map[string]bool

// next names a stage as the user did, or else by its kind, with a number if that is taken.
func (taken names) next(s *Stage) string {
	base := cmp.Or(strings.Join(s.names, " + "), string(s.kind))
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprint(base, " ", n)
	}
	taken[name] = true
	return name
}
