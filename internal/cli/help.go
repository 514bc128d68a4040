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

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version + " " + info.GoVersion
	}
	return "(devel)"
}

// printUsage lists a command's own flags first, and then the common ones by group.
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
	for _, group := range append([]string{""}, groups...) {
		listed := pflag.NewFlagSet(group, pflag.ContinueOnError)
		listed.SortFlags = false
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if groupOf(f) == group {
				listed.AddFlag(f)
			}
		})
		if group == "" {
			group = "Flags"
		}
		if listed.HasAvailableFlags() {
			fmt.Fprintf(out, "\n%s:\n%s", group, listed.FlagUsagesWrapped(100))
		}
	}
	return nil
}
