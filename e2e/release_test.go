package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// commonFlags stands for the flags that every job has, both as a command's name and among its flags.
const commonFlags = "(common)"

// commandLine is the flags of each command. A flag that takes a value ends in "=".
type commandLine map[string][]string

var flagInHelp = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)

// currentCommandLine reads it from the help.
func (p *place) currentCommandLine() commandLine {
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
	top := p.thresh("--help").ok()
	_, listed, _ := strings.Cut(top, "\nCommands:\n")
	listed, _, _ = strings.Cut(listed, "\n\n")
	current := commandLine{"thresh": flagsIn(top)}
	for line := range strings.Lines(listed) {
		name := strings.Fields(line)[0]
		own, common, isJob := strings.Cut(p.thresh(name, "--help").ok(), "\nInput and output:\n")
		if current[name] = flagsIn(own); isJob {
			current[name], current[commonFlags] = append(current[name], commonFlags), flagsIn(common)
		}
	}
	return current
}

// releasedCommandLines reads a file for each release, by name. Those files never change.
func releasedCommandLines(t *testing.T) map[string]commandLine {
	paths, _ := filepath.Glob("testdata/released/*.flags")
	if len(paths) == 0 {
		t.Fatal("no release is recorded")
	}
	releases := map[string]commandLine{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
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
	current := newPlace(t).currentCommandLine()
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
	p := newPlace(t)
	p.write("in", "line\n")
	defining := func(flag string, args ...string) outcome {
		cmd := p.command(program(t, "e2e/testdata/ownflags"), append(args, "in")...)
		cmd.Env = append(cmd.Env, "OWN_FLAG="+strings.Trim(flag, "-="))
		return p.run(cmd)
	}
	added := 0
	for _, flag := range p.currentCommandLine()[commonFlags] {
		if slices.Contains(releasedCommandLines(t)[firstRelease][commonFlags], flag) {
			defining(flag).fails(2, "which Thresh has already")
			continue
		}
		added++
		name := strings.Trim(flag, "-=")
		defining(flag).prints("unset\n")
		defining(flag, "-"+name, "mine").prints("mine\n")
		defining(flag, "--"+name+"=mine", "--workers=1").prints("mine\n")
	}
	if added == 0 {
		t.Error("no added flag was found")
	}
}
