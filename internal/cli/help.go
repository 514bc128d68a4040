package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addHelp gives a program that has all its commands what explains it: help, completion and --version.
func addHelp(root *cobra.Command) {
	root.SetUsageFunc(printUsage)
	if root.Flags().Lookup("version") == nil {
		root.Version = version()
		root.Flags().Bool("version", false, "print the version") // cobra's own would take -v too
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil && help != root {
		help.Args = knownCommand
	}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if !cmd.Runnable() {
			cmd.RunE = refuseBareCommand
		}
		completeChoices(cmd)
	}
}

// ShareHelpShorthand is for a command with a flag -h of its own. That still asks for the help if the command is given
// nothing to work on, which hasInput tells from the arguments. Call it once the command has its flags and its Args.
func ShareHelpShorthand(cmd *cobra.Command, hasInput func(args []string) bool) {
	cmd.Flags().Bool("help", false, "help for "+cmd.Name()) // cobra's own would take -h too
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().ShorthandLookup("h").Changed || hasInput(args) {
			return checkArgs(cmd, args)
		}
		// Other programs read stdin unasked, so whoever pipes data in may not be asking for help.
		const hint = "no input is named; for stdin, add -"
		if info, err := os.Stdin.Stat(); err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeNamedPipe != 0) {
			if len(args) > 0 || cmd.Flags().NFlag() > 1 {
				return errors.New(hint)
			}
			cmd.PrintErrf("%s: warning: -h prints the help, since %s\n", cmd.Root().Name(), hint)
		}
		return pflag.ErrHelp
	}
}

// knownCommand makes help on an unknown command wrong usage. Cobra would exit 0.
func knownCommand(help *cobra.Command, args []string) error {
	_, _, err := help.Root().Find(args)
	return err
}

// refuseBareCommand makes a missing subcommand wrong usage. Cobra would print the help, and exit 0.
func refuseBareCommand(cmd *cobra.Command, _ []string) error {
	return &ExitError{Code: exitUsage, Err: cmd.Usage()}
}

// completeChoices has the shell complete each flag whose help lists its values, as in `gzip|zstd`.
func completeChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if value, _ := pflag.UnquoteUsage(f); strings.Contains(value, "|") {
			choices := cobra.FixedCompletions(strings.Split(value, "|"), cobra.ShellCompDirectiveNoFileComp)
			_ = cmd.RegisterFlagCompletionFunc(f.Name, choices) // fails only if the flag has its completions already
		}
	})
}

// packageVersion is set by the linker when the packages are built. See .goreleaser.yaml.
var packageVersion string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return strings.TrimSpace(packageVersion + " " + info.Main.Version + " " + info.GoVersion)
	}
	return "(devel)"
}

// helpWidth is where the lines of the help are wrapped.
const helpWidth = 100

// printUsage lists a command's own flags first, and then the common ones by group. Those are many, and the same for every
// job, so they are only named unless --verbose asks for more.
func printUsage(cmd *cobra.Command) error {
	out := cmd.OutOrStderr()
	fmt.Fprintf(out, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprint(out, "\nCommands:\n")
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(out, "  %-*s  %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	if own := flagsIn(cmd, ""); own.HasAvailableFlags() {
		fmt.Fprintf(out, "\nFlags:\n%s", own.FlagUsagesWrapped(helpWidth))
	}
	// Without a common --verbose, the command is no job, or the program has taken that name for a flag of its own.
	verbose := flagsIn(cmd, groupWatching).Lookup("verbose")
	brief := verbose != nil && !verbose.Changed
	if brief {
		fmt.Fprintf(out, "\nCommon flags, which '%s --help --verbose' explains:\n", cmd.CommandPath())
	}
	for _, group := range groups {
		if common := flagsIn(cmd, group); brief {
			fmt.Fprint(out, nameFlags(group, common))
		} else if common.HasAvailableFlags() {
			fmt.Fprintf(out, "\n%s:\n%s", group, common.FlagUsagesWrapped(helpWidth))
		}
	}
	return nil
}

func flagsIn(cmd *cobra.Command, group string) *pflag.FlagSet {
	listed := pflag.NewFlagSet(group, pflag.ContinueOnError)
	listed.SortFlags = false
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if groupOf(f) == group && !f.Hidden {
			listed.AddFlag(f)
		}
	})
	return listed
}

// nameFlags gives a group's name and then its flags, with their values, on as few lines as they fit on.
func nameFlags(group string, flags *pflag.FlagSet) string {
	const margin = "  %-16s"
	lines := []string{fmt.Sprintf(margin, group)}
	flags.VisitAll(func(f *pflag.Flag) {
		value, _ := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if len(lines[len(lines)-1])+len(name)+2 > helpWidth {
			lines = append(lines, fmt.Sprintf(margin, ""))
		}
		lines[len(lines)-1] += "  " + name
	})
	return strings.Join(lines, "\n") + "\n"
}
