package repo

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// The manual is tested. A page's blocks marked sh are run, in order and in one shell, in a copy of the repository. An
// unmarked block just after one is what that must print. A block that cannot run so is marked console, and only its flags are checked.

func readManual(t *testing.T) []harness.Page {
	t.Helper()
	names, _ := fs.Glob(harness.Repository, "docs/*.md")
	var pages []harness.Page
	for _, name := range append(names, "README.md", "CONTRIBUTING.md") {
		pages = append(pages, harness.ReadPage(t, name))
	}
	return pages
}

// copyRepository leaves out what is hidden, and any executable that was built in place.
func copyRepository(s *harness.Sandbox) {
	err := fs.WalkDir(harness.Repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if name != "." && strings.HasPrefix(path.Base(name), ".") {
				return fs.SkipDir
			}
			return err
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 || entry.Name()[0] == '.' {
			return err
		}
		s.Write(name, harness.ReadPage(s.T, name).Text)
		return os.Chmod(s.Path(name), info.Mode())
	})
	if err != nil {
		s.T.Fatal(err)
	}
}

// pagePrelude has a page fail when any command does, even within a pipeline, unless head ended that with SIGPIPE.
const pagePrelude = `set +e -E; trap '{ code=$?; [ $code = 141 ] || exit $code; } 2>/dev/null' ERR
export GOBIN=$TMPDIR MR_SOCKET=$TMPDIR/socket
set -x
`

var shownOutput = regexp.MustCompile("```sh\n(?:[^`].*\n|\n)*```\n\n```\n((?:[^`].*\n)*)```")

func TestDocsCommandsRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir() // the same for every page, since Go compiles a package anew in each place
	for _, page := range readManual(t) {
		script := strings.Join(page.Blocks("sh"), "")
		if script == "" {
			continue
		}
		t.Run(path.Base(page.Name), func(t *testing.T) {
			skipWithoutTools(t, script)
			s := &harness.Sandbox{T: t, Dir: dir, Tmp: t.TempDir()}
			if err := os.RemoveAll(dir); err != nil {
				t.Fatal(err)
			}
			copyRepository(s)
			if !strings.Contains(script, "-buildmode=plugin") {
				script = "export CGO_ENABLED=0\n" + script // to share compiled code with this suite's programs
			}
			printed := s.Bash(pagePrelude + script + "exit 0").OK()
			for _, shown := range shownOutput.FindAllStringSubmatch(page.Text, -1) {
				var found bool
				if _, printed, found = strings.Cut(printed, shown[1]); !found {
					t.Fatalf("the page shows this, which is not printed:\n%s", shown[1])
				}
			}
		})
	}
}

func skipWithoutTools(t *testing.T, script string) {
	for _, tool := range []string{"python3", "jq", "git"} {
		if slices.Contains(strings.FieldsFunc(script, isNotInName), tool) {
			harness.SkipWithout(t, tool)
		}
	}
	if strings.Contains(script, "-buildmode=plugin") {
		if cgo, _ := exec.Command("go", "env", "CGO_ENABLED").Output(); string(cgo) != "1\n" {
			t.Skip("Go plugins need cgo and a C compiler")
		}
	}
}

func isNotInName(char rune) bool {
	return !unicode.IsLetter(char) && !unicode.IsDigit(char) && char != '-' && char != '_'
}

var (
	quotedText    = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	threshCommand = regexp.MustCompile(`(?m)(?:^|[\s/])thresh +([a-z][-a-z]*)([^|;&#\n]*)`)
	flagName      = regexp.MustCompile(`(?:^|\s)(--[a-z][-a-z]*|-[a-zA-Z]\b)`)
)

// checkFlagsExist looks up, in the help, each flag that a thresh command in the text is given.
func checkFlagsExist(s *harness.Sandbox, commands string) {
	s.T.Helper()
	commands = quotedText.ReplaceAllString(strings.ReplaceAll(commands, "\\\n", " "), "''")
	for _, command := range threshCommand.FindAllStringSubmatch(commands, -1) {
		known := strings.FieldsFunc(s.Thresh(command[1], "--help").OK(), isNotInName)
		arguments, _, _ := strings.Cut(command[2], " -- ")
		for _, flag := range flagName.FindAllStringSubmatch(arguments, -1) {
			if !slices.Contains(known, flag[1]) {
				s.T.Errorf("thresh %s has no flag %s", command[1], flag[1])
			}
		}
	}
}

func TestDocsNameRealFlags(t *testing.T) {
	t.Parallel()
	typed := regexp.MustCompile(`(?m)^ *\$ (?:.*\\\n)*.*$`)
	for _, page := range readManual(t) {
		t.Run(path.Base(page.Name), func(t *testing.T) {
			commands := typed.FindAllString(strings.Join(page.Blocks("console"), ""), -1)
			checkFlagsExist(harness.NewSandbox(t), strings.Join(commands, "\n"))
		})
	}
}

func TestDocsCoverEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	var mentioned []string
	for _, page := range readManual(t) {
		mentioned = append(mentioned, strings.FieldsFunc(page.Text, isNotInName)...)
	}
	listed := regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[-\w]+)`)
	for _, command := range threshCommands(s) {
		if !strings.Contains(harness.ReadPage(t, "docs/commands.md").Text, "`"+command) {
			t.Errorf("docs/commands.md lacks %s", command)
		}
		for _, flag := range listed.FindAllStringSubmatch(s.FullHelp(command), -1) {
			// A flag of another program's, such as Hadoop's, may be known by a single dash.
			if !slices.Contains(mentioned, flag[1]) && !slices.Contains(mentioned, flag[2]) && !slices.Contains(mentioned, flag[2][1:]) {
				t.Errorf("no page mentions %s of %s", flag[2], command)
			}
		}
	}
}

// anchors is what GitHub makes of the page's headings.
func anchors(page harness.Page) []string {
	var anchors []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page.WithoutBlocks(), -1) {
		words := strings.ReplaceAll(strings.ToLower(heading[1]), " ", "-")
		anchors = append(anchors, strings.Join(strings.FieldsFunc(words, isNotInName), ""))
	}
	return anchors
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`)
	readme := harness.ReadPage(t, "README.md")
	for _, page := range readManual(t) {
		if page != readme && !strings.Contains(readme.Text, "]("+page.Name+")") {
			t.Errorf("the README has no link to %s", page.Name)
		}
		for _, found := range link.FindAllStringSubmatch(page.WithoutBlocks(), -1) {
			target, anchor := page.Name, found[2]
			if found[1] != "" {
				target = path.Join(path.Dir(page.Name), found[1])
			}
			if _, err := fs.Stat(harness.Repository, target); err != nil {
				t.Errorf("%s: %v", page.Name, err)
			} else if anchor != "" && !slices.Contains(anchors(harness.ReadPage(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page.Name, target, anchor)
			}
		}
	}
}

func TestReadmeProgramIsTheExample(t *testing.T) {
	_, example, _ := strings.Cut(harness.ReadPage(t, "examples/wordcount/main.go").Text, "\npackage ")
	if !slices.Contains(harness.ReadPage(t, "README.md").Blocks("go"), "package "+example) {
		t.Error("the README's program differs from examples/wordcount")
	}
}

// threshCommands is those that the help lists.
func threshCommands(s *harness.Sandbox) []string {
	_, list, _ := strings.Cut(s.Thresh("--help").OK(), "\nCommands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	var commands []string
	for line := range strings.Lines(list) {
		commands = append(commands, strings.Fields(line)[0])
	}
	if len(commands) == 0 {
		s.T.Fatal("the help lists no command")
	}
	return commands
}

func TestHelpHasExamplesWithRealFlags(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for _, command := range threshCommands(s) {
		if command == "completion" { // cobra's own
			continue
		}
		help := s.Thresh(command, "--help").OK()
		_, examples, _ := strings.Cut(help, "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		if !strings.Contains(examples, "thresh "+command) {
			t.Errorf("%s has no example:\n%s", command, help)
		}
		checkFlagsExist(s, examples)
		s.Thresh("help", command).Prints(help)
	}
}

func TestHelpHasACommandsOwnFlagsFirstAndTheCommonOnesInBrief(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	if top := s.Thresh("--help").OK(); strings.Contains(top, "Common flags") {
		t.Errorf("the list of commands is no job, but says:\n%s", top)
	}
	for command, ownFlag := range map[string]string{"wordcount": "--top", "group": "--by", "stream": "--map", "hadoop-streaming": "--mapper"} {
		own, brief, _ := strings.Cut(s.Thresh(command, "--help").OK(), "\nCommon flags")
		_, own, _ = strings.Cut(own, "\nFlags:\n")
		if !strings.Contains(own, ownFlag+" ") || strings.Contains(own, "  --memory ") || strings.Count(brief, "\n") > 16 {
			t.Errorf("%s has as its own\n%s\nand as common%s", command, own, brief)
		}
		_, full, _ := strings.Cut(s.FullHelp(command), "\nInput and output:\n")
		explained := regexp.MustCompile(`(?m)^  (?:-\w, |    )(--[-\w]+)`).FindAllStringSubmatch(full, -1)
		if len(explained) != strings.Count(brief, " --")-2 { // the heading names two
			t.Errorf("%s explains %d flags, and names these:%s", command, len(explained), brief)
		}
	}
}
