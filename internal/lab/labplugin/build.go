package labplugin

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
)

func checkBuild(path string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	theirs, err := buildinfo.ReadFile(path)
	if errors.Is(err, os.ErrPermission) {
		return err
	}
	if err != nil {
		theirs = &debug.BuildInfo{}
	}
	ours, ok := debug.ReadBuildInfo()
	if !ok {
		return errors.New("this program has no build information: build it with the go command")
	}
	return compareBuilds(path, theirs, ours)
}

// compareBuilds says why a plugin cannot be loaded into a program, or returns nil.
func compareBuilds(path string, plugin, program *debug.BuildInfo) error {
	switch {
	case setting(program, "CGO_ENABLED") == "0":
		return errors.New("this program was built without cgo, which plugins need: rebuild it with CGO_ENABLED=1")
	case setting(plugin, "-buildmode") != "plugin":
		return fmt.Errorf("%s is not a Go plugin: make one with go build -buildmode=plugin", path)
	case plugin.GoVersion != program.GoVersion:
		return fmt.Errorf("%s was built with %s and this program with %s: rebuild the plugin with %[3]s",
			path, plugin.GoVersion, program.GoVersion)
	}
	for _, flag := range []string{"-race", "-msan", "-asan", "-trimpath"} {
		switch theirs, ours := setting(plugin, flag) == "true", setting(program, flag) == "true"; {
		case theirs && !ours:
			return fmt.Errorf("%s was built with %s and this program was not: rebuild the plugin without %[2]s", path, flag)
		case ours && !theirs:
			return fmt.Errorf("this program was built with %s and %s was not: rebuild the plugin with %[1]s", flag, path)
		}
	}
	for _, variable := range []string{"GOOS", "GOARCH"} {
		if theirs, ours := setting(plugin, variable), setting(program, variable); theirs != ours {
			return fmt.Errorf("%s was built for %s: rebuild it with %s=%s", path, theirs, variable, ours)
		}
	}
	return nil
}

func setting(info *debug.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}
