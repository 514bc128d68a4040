package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// root is the folder that has go.mod. A test starts in its package's folder, somewhere below.
var root = func() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("the tests must run inside the repository")
}()

// Repository is the files of this repository.
var Repository = os.DirFS(root)

// RepoPath is the absolute path of a name that is relative to the repository's root.
func RepoPath(name string) string { return filepath.Join(root, name) }

// Page is a text file of the repository, usually a Markdown page of the manual.
type Page struct {
	Name string // relative to the repository's root
	Text string
}

// ReadPage reads a file whose name is relative to the repository's root.
func ReadPage(t *testing.T, name string) Page {
	t.Helper()
	text, err := fs.ReadFile(Repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return Page{name, string(text)}
}

var fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// Blocks is the contents of the page's code blocks that are marked with a language.
func (p Page) Blocks(language string) []string {
	var blocks []string
	for _, block := range fencedBlock.FindAllStringSubmatch(p.Text, -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	return blocks
}

// WithoutBlocks is the page's text without its code blocks.
func (p Page) WithoutBlocks() string { return fencedBlock.ReplaceAllString(p.Text, "") }
