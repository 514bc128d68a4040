package compat

import (
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// commonFlags stands for the flags that every job has, both as a command's name and among its flags.
const commonFlags = "(common)"

// commandLine is the flags of each command. A flag that takes a value ends in "=".
type commandLine map[string][]string

var flagInHelp = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)

// currentCommandLine reads it from the help.
func currentCommandLine(s *harness.Sandbox) commandLine {
	flagsIn := func(help string) (flags []string) {
		for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
			for _, name := range match[1:3] {
				if name != "" && match[3] != "" {
					flags = append(flags, name+"=")
				} else if name != "" {
					flags = append(flags, name)
				}
			}
		}
		return flags
	}
	top := s.Thresh("--help").OK()
	_, listed, _ := strings.Cut(top, "\nCommands:\n")
	listed, _, _ = strings.Cut(listed, "\n\n")
	current := commandLine{"thresh": flagsIn(top)}
	for line := range strings.Lines(listed) {
		name := strings.Fields(line)[0]
		own, common, isJob := strings.Cut(s.FullHelp(name), "\nInput and output:\n")
		if current[name] = flagsIn(own); isJob {
			current[name], current[commonFlags] = append(current[name], commonFlags), flagsIn(common)
		}
	}
	return current
}

// releasedCommandLines reads a file for each release, by name. Those files never change.
func releasedCommandLines(t *testing.T) map[string]commandLine {
	paths, _ := fs.Glob(harness.Repository, "e2e/testdata/released/*.flags")
	if len(paths) == 0 {
		t.Fatal("no release is recorded")
	}
	releases := map[string]commandLine{}
	for _, path := range paths {
		text, err := fs.ReadFile(harness.Repository, path)
		if err != nil {
			t.Fatal(err)
		}
		released := commandLine{}
		for line := range strings.Lines(string(text)) {
			name, flags, _ := strings.Cut(line, ":")
			released[name] = strings.Fields(flags)
		}
		releases[strings.TrimSuffix(filepath.Base(path), ".flags")] = released
	}
	return releases
}

// With -v this prints the list to record for a new release.
func TestReleasedCommandsAndFlagsStay(t *testing.T) {
	t.Parallel()
	current := currentCommandLine(harness.NewSandbox(t))
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(current)) {
		list.WriteString("\n" + name + ": " + strings.Join(current[name], " "))
	}
	t.Log(list.String())
	for release, released := range releasedCommandLines(t) {
		for name, flags := range released {
			for _, flag := range flags {
				if !slices.Contains(current[name], flag) {
					t.Errorf("%s had %s %s, which is gone", release, name, flag)
				}
			}
		}
	}
}

func TestProgramsOwnFlagWinsOverCommonFlagsAddedSinceTheFirstRelease(t *testing.T) {
	t.Parallel()
	const firstRelease = "1a0fc7f"
	s := harness.NewSandbox(t)
	s.Write("in", "line\n")
	defining := func(flag string, args ...string) harness.Result {
		cmd := s.Command(harness.Program(t, "e2e/testdata/ownflags"), append(args, "in")...)
		cmd.Env = append(cmd.Env, "OWN_FLAG="+strings.Trim(flag, "-="))
		return s.Run(cmd)
	}
	added := 0
	for _, flag := range append(currentCommandLine(s)[commonFlags], "--replay=") { // which every Go program has too
		if slices.Contains(releasedCommandLines(t)[firstRelease][commonFlags], flag) {
			defining(flag).Exits(2, "which Thresh has already")
			continue
		}
		added++
		name := strings.Trim(flag, "-=")
		defining(flag).Prints("unset\n")
		defining(flag, "-"+name, "mine").Prints("mine\n")
		defining(flag, "--"+name+"=mine", "--workers=1").Prints("mine\n")
	}
	if added == 0 {
		t.Error("no added flag was found")
	}
}

func TestProgramsOwnFlags(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	fragile := func(args ...string) *exec.Cmd { return s.Command(harness.Program(t, "e2e/testdata/fragile"), args...) }
	for _, args := range []string{"-prefix > in", "in --prefix=>", "in -prefix=> --workers 1"} {
		s.Run(fragile(strings.Fields(args)...)).Prints(">a\n")
	}
	if help := s.Run(fragile("-h")).OK(); !strings.Contains(help, "start each line with this") || !strings.Contains(help, "--memory") {
		t.Errorf("the help lacks a flag:\n%s", help)
	}

	withFlag := func(name string) harness.Result {
		cmd := fragile("-"+name, "in")
		cmd.Env = append(cmd.Env, "FRAGILE_FLAG="+name)
		return s.Run(cmd)
	}
	withFlag("v").Prints("a\n")
	withFlag("version").Prints("a\n")
	withFlag("memory").Exits(2, "-memory")
	withFlag("o").Exits(2, "flag -o")
}
