package plan

import "strings"

// Root is how the names of all a source's inputs start. What follows it tells the files apart, wherever they lie.
type Root string

// Root returns the common start of the names of the source's inputs.
func (s Source) Root() Root {
	var root string
	for i, name := range s.Inputs {
		if i == 0 {
			root = name
		}
		root = root[:sharedLength(root, name)]
	}
	if len(s.Inputs) == 1 { // which may be a folder
		root += "/"
	}
	return Root(root)
}

// Relative is the name of one of the source's files, without the folders that all are named by.
func (r Root) Relative(file string) string {
	return file[strings.LastIndexByte(file[:sharedLength(string(r), file)], '/')+1:]
}

func sharedLength(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
