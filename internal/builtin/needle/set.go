package needle

import (
	"slices"
	"sort"
	"strings"
)

// Set is many texts to look for at once. It is a radix tree, so a search hardly slows as the texts grow in number.
type Set struct {
	root   node
	starts [256]bool // whether some text starts with the byte
}

// node is the texts that share a prefix.
type node struct {
	prefix   string // what they share beyond the parent's prefix
	isText   bool   // one of them ends here
	branches string // the first byte of each child's prefix
	children []node
}

// NewSet returns a Set of one or more texts, none of them empty.
func NewSet(texts []string) *Set {
	set := &Set{root: newNode(slices.Compact(slices.Sorted(slices.Values(texts))), 0)}
	for _, text := range texts {
		set.starts[text[0]] = true
	}
	return set
}

// newNode takes sorted, distinct texts whose first depth bytes are the same.
func newNode(texts []string, depth int) node {
	first, last := texts[0], texts[len(texts)-1]
	shared := depth
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	n := node{prefix: first[depth:shared], isText: shared == len(first)}
	if n.isText {
		texts = texts[1:]
	}
	for len(texts) > 0 {
		branch := texts[0][shared : shared+1]
		count := sort.Search(len(texts), func(i int) bool { return texts[i][shared] != branch[0] })
		n.branches += branch
		n.children, texts = append(n.children, newNode(texts[:count], shared)), texts[count:]
	}
	return n
}

// In reports whether one of the texts stands in the line at a place that accept agrees to. It offers every place,
// also those that overlap.
func (s *Set) In(line string, accept func(line string, start, end int) bool) bool {
	for start := range len(line) {
		if !s.starts[line[start]] {
			continue
		}
		for n, end := &s.root, start; strings.HasPrefix(line[end:], n.prefix); {
			if end += len(n.prefix); n.isText && accept(line, start, end) {
				return true
			}
			if end == len(line) {
				break
			}
			child := strings.IndexByte(n.branches, line[end])
			if child < 0 {
				break
			}
			n = &n.children[child]
		}
	}
	return false
}
