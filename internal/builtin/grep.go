package builtin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thresh/thresh"
	"github.com/thresh/thresh/internal/cli"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// grep is the command's flags.
type grep struct {
	matchOptions
	patterns, patternFiles []string
	invert, count          bool
	names                  fileNames
}

// fileNames says whether grep starts each line with its file's name.
type fileNames int

const (
	usualNames fileNames = iota // only for the counts of several files
	withNames
	withoutNames
)

func grepJob() cli.Job {
	var g grep
	cmd := &cobra.Command{
		Use:   "grep [flags] PATTERN INPUT...",
		Short: "Print the lines that match a pattern",
		Long: `Print the lines that match PATTERN, in input order. The syntax is RE2, as in Go.
With -e or -f, which give the patterns, every argument is an INPUT. It exits 0 even if no line matches.`,
		Example: `  thresh grep -i 'timeout after \d+' logs/
  thresh grep -F -H -o hits -- '--force' 'history/*.gz'
  thresh grep -c -w -F -f ids.txt logs/`,
		Args: func(cmd *cobra.Command, args []string) error { return cli.NeedArgs(g.argNames()...)(cmd, args) },
	}
	f := cmd.Flags()
	f.StringArrayVarP(&g.patterns, "regexp", "e", nil, "match `PATTERN`; may be repeated")
	f.StringArrayVarP(&g.patternFiles, "file", "f", nil, "match the patterns in `FILE`, one on each line; may be repeated")
	f.BoolVarP(&g.ignoreCase, "ignore-case", "i", false, "match without regard to case")
	f.BoolVarP(&g.fixed, "fixed-strings", "F", false, "take PATTERN as plain text")
	f.BoolVarP(&g.extended, "extended-regexp", "E", false, `do not warn of \| and the like: the syntax is the extended one anyway`)
	f.BoolVarP(&g.wholeWord, "word-regexp", "w", false, "match only whole words")
	f.BoolVarP(&g.wholeLine, "line-regexp", "x", false, "match only whole lines")
	f.BoolVarP(&g.invert, "invert-match", "v", false, "print the lines that do not match")
	f.BoolVarP(&g.count, "count", "c", false, "print the number of lines for each file, not the lines")
	f.BoolFuncP("with-filename", "H", "start each line with its file's name and a colon", g.chooseNames(withNames))
	f.BoolFuncP("no-filename", "h", "print no names of files", g.chooseNames(withoutNames))
	cli.ShareHelpShorthand(cmd, func(args []string) bool { return len(args) >= len(g.argNames()) })
	return cli.Job{Command: cmd, Prepare: g.prepare}
}

// argNames is the arguments that must follow the flags.
func (g *grep) argNames() []string {
	if len(g.patterns)+len(g.patternFiles) > 0 {
		return []string{"INPUT..."}
	}
	return []string{"PATTERN", "INPUT..."}
}

// chooseNames sets -H or -h, of which the last counts.
func (g *grep) chooseNames(choice fileNames) func(value string) error {
	return func(value string) error {
		chosen, err := strconv.ParseBool(value)
		if g.names = usualNames; chosen {
			g.names = choice
		}
		return err
	}
}

func (g *grep) prepare(args []string, config *driver.Config) error {
	given, inputs := g.patterns, args
	if g.argNames()[0] == "PATTERN" {
		given, inputs = args[:1], args[1:]
	}
	var patterns []string
	for _, lines := range given {
		patterns = append(patterns, strings.Split(lines, "\n")...)
	}
	matches, err := g.newMatcher(patterns)
	if err != nil {
		return &plan.UsageError{Err: err}
	}
	for _, file := range g.patternFiles {
		if slices.Contains(inputs, file) && storage.IsStream(file) {
			return plan.Usagef("%s cannot give both the patterns and the input", file)
		}
	}
	for _, operator := range g.misreadOperators(patterns...) {
		config.Warnings = append(config.Warnings, operator.warning())
	}
	config.Review = warnOfCountedOperators
	config.Inputs = slices.Concat(inputs, g.patternFiles) // so that the checks of the inputs cover both
	config.Build = typed(func(job *thresh.Job) {
		var lines thresh.Data[string]
		if g.count {
			lines = readAnnouncedLines(job, inputs)
		} else {
			lines = thresh.ReadLines(job, inputs...)
		}
		if len(g.patternFiles) == 0 {
			lines = thresh.FlatMap(lines, g.newFilter(matches))
		} else {
			lines = g.filterByPatternFiles(job, lines, patterns)
		}
		if g.count {
			lines = countByFile(lines, inputs, g.names)
		}
		thresh.WriteText(lines, job.Output())
	})
	return nil
}

// lineFilter emits a line if it is to be printed or counted.
type lineFilter = func(t *thresh.Task, line string, emit func(string)) error

func (g *grep) newFilter(matches matcher) lineFilter {
	invert, count, withName := g.invert, g.count, g.names == withNames && !g.count
	return func(t *thresh.Task, line string, emit func(string)) error {
		if matches(line) == invert && (!count || !isAnnouncement(t)) {
			return nil
		}
		if withName {
			line = t.File() + ":" + line
		}
		emit(line)
		return nil
	}
}
