package table

import "slices"

// nameSet is the names that a row has so far. The first few are searched one by one, which spares the usual row an
// allocation; the rest are hashed, so that a wide row costs no more for each name.
type nameSet struct {
	few   [32]string
	count int // of few
	more  map[string]bool
}

func (s *nameSet) has(name string) bool {
	return slices.Contains(s.few[:s.count], name) || s.more != nil && s.more[name]
}

func (s *nameSet) add(name string) {
	if s.count < len(s.few) {
		s.few[s.count] = name
		s.count++
		return
	}
	if s.more == nil {
		s.more = map[string]bool{}
	}
	s.more[name] = true
}

// addDistinct adds name, with as many suffixes as make it new, and returns that. A column without a name keeps none.
func (s *nameSet) addDistinct(name, suffix string) string {
	for name != "" && s.has(name) {
		name += suffix
	}
	s.add(name)
	return name
}

// distinctNames adds suffix to each name from names[from] on, for as long as an earlier one is the same.
func distinctNames(names []string, from int, suffix string) []string {
	var taken nameSet
	for i, name := range names {
		if i < from {
			taken.add(name)
		} else {
			names[i] = taken.addDistinct(name, suffix)
		}
	}
	return names
}
