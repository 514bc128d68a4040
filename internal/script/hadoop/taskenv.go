package hadoop

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/task"
)

// variable is one that a key sets. Its value may still refer to others.
type variable struct{ name, value string }

var (
	assignment = regexp.MustCompile(`(?:^|,)([A-Za-z_]\w*)=([^,]*)`)
	// yarnReferences turns {{NAME}}, YARN's way to write a variable on any system, into a shell's.
	yarnReferences = strings.NewReplacer("{{", "${", "}}", "}")
)

// taskEnvironment returns a script.Job's BaseEnv: the variables that Hadoop would start a task's JVM with.
func (c *conf) taskEnvironment() func(a *task.Attempt, dir string) []string {
	forMaps, forReduces := c.variables(keyMapEnv), c.variables(keyReduceEnv)
	return func(a *task.Attempt, dir string) []string {
		if isMapTask(a) {
			return expand(forMaps, dir)
		}
		return expand(forReduces, dir)
	}
}

// variables lists what key sets: first by its comma list, then by keys of the form key.NAME, which win.
func (c *conf) variables(key string) []variable {
	var variables []variable
	for _, found := range assignment.FindAllStringSubmatch(c.text(key, c.values["mapred.child.env"]), -1) {
		if i := slices.IndexFunc(variables, func(v variable) bool { return v.name == found[1] }); i >= 0 {
			variables[i].value += ":" + found[2] // Hadoop takes every variable for a search path
		} else {
			variables = append(variables, variable{found[1], found[2]})
		}
	}
	for _, other := range slices.Sorted(maps.Keys(c.values)) {
		if name, ok := strings.CutPrefix(other, key+"."); ok && name != "" {
			variables = slices.DeleteFunc(variables, func(v variable) bool { return v.name == name })
			variables = append(variables, variable{name, c.values[other]})
		}
	}
	return variables
}

// expand gives $NAME the value of an earlier variable, or else the worker's. $PWD is dir, where the scripts run.
func expand(variables []variable, dir string) []string {
	known := map[string]string{}
	if absolute, err := filepath.Abs(dir); err == nil {
		known["PWD"] = absolute
	}
	var env []string
	for _, v := range variables {
		known[v.name] = os.Expand(yarnReferences.Replace(v.value), func(name string) string {
			if value, ok := known[name]; ok {
				return value
			}
			return os.Getenv(name)
		})
		env = append(env, v.name+"="+known[v.name])
	}
	return env
}
