package hadoop

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/plan"
)

// conf is a job's configuration, by the keys' present names. Its getters note the first bad value in err.
type conf struct {
	values   map[string]string
	final    map[string]bool // the keys that no later file may set
	warnings []string
	err      error
}

func newConf() *conf { return &conf{values: maps.Clone(defaults), final: map[string]bool{}} }

func presentName(key string) string {
	for name, old := range oldNames {
		if key == old {
			return name
		}
	}
	return key
}

func (c *conf) set(key, value string) { c.values[presentName(key)] = value }

// define takes the arguments of every -D. The last for a name wins, but a key's present name wins over its old one.
func (c *conf) define(options ...string) error {
	given := map[string]string{}
	for _, option := range options {
		key, value, ok := strings.Cut(option, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return plan.Usagef("-D %q: want KEY=VALUE", option)
		}
		given[key] = value
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		present := presentName(key)
		if winner, ok := given[present]; ok && winner != given[key] {
			c.warn("%s=%s has no effect, since the key's newer name wins: %s=%s", key, given[key], present, winner)
		} else {
			c.set(key, given[key])
		}
	}
	return nil
}

func (c *conf) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

func (c *conf) refuse(key, why string) {
	if c.err == nil {
		c.err = exitWith(exitConfiguration, "%s=%s: %s", key, c.values[key], why)
	}
}

// refuseUnsupported also refuses every key that names a class, but for those that are read.
func (c *conf) refuseUnsupported() {
	read := []string{keyPartitioner, keyComparator, keyInputFormat, keyOutputFormat}
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if entry, ok := unsupported[key]; ok && c.values[key] != entry.harmless {
			c.refuse(key, "this key is not supported; "+entry.advice)
		} else if !ok && strings.HasSuffix(key, ".class") && !slices.Contains(read, key) {
			c.refuse(key, "Java classes are not supported")
		}
	}
}

// reference finds ${NAME} in a value.
var reference = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// warnOfIgnored names what the user's keys would do in Hadoop, and do not do here.
func (c *conf) warnOfIgnored() {
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		value := c.values[key]
		if advice, ok := ignored[key]; ok && value != "" {
			c.warn("%s=%s has no effect here; %s", key, value, advice)
		}
		for _, found := range reference.FindAllStringSubmatch(value, -1) {
			// Hadoop leaves a name that it does not know. Those of its own keys and of Java's properties have dots.
			if _, isKey := c.values[found[1]]; isKey || strings.Contains(found[1], ".") {
				c.warn("%s=%s: %s is not expanded here; write its value instead", key, value, found[0])
			}
		}
	}
}

func (c *conf) text(key, unset string) string {
	if value, ok := c.values[key]; ok {
		return value
	}
	return unset
}

// separator is for cutting lines at, and so cannot be empty.
func (c *conf) separator(key string) []byte {
	separator := c.text(key, "\t")
	if separator == "" {
		c.refuse(key, "a separator cannot be empty")
	}
	return []byte(separator)
}

// number returns unset for a key that has neither a value nor an entry in defaults.
func (c *conf) number(key string, unset, least, most int64) int64 {
	value, ok := c.values[key]
	if !ok {
		return unset
	}
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil || n < least || n > most {
		c.refuse(key, "want a whole number from "+strconv.FormatInt(least, 10)+" to "+strconv.FormatInt(most, 10))
		return unset
	}
	return n
}

func (c *conf) flag(key string, unset bool) bool {
	return c.choice(key, strconv.FormatBool(unset), "true", "false") == "true"
}

// choice returns the one of the choices that the value is, in any case.
func (c *conf) choice(key, unset string, choices ...string) string {
	value := strings.TrimSpace(c.text(key, unset))
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) }); i >= 0 {
		return choices[i]
	}
	c.refuse(key, "only "+strings.Join(choices, " and ")+" are supported")
	return unset
}

// class returns the simple name of the class that a key names. The first of those supported is the default.
func (c *conf) class(key string, supported ...string) string {
	name := simpleName(c.text(key, supported[0]))
	if !slices.Contains(supported, name) {
		c.refuse(key, "this class is not supported, only "+strings.Join(supported, ", "))
		return supported[0]
	}
	return name
}

// simpleName takes the package off one of Hadoop's own classes. Another's class of the same name may differ.
func simpleName(class string) string {
	if class = strings.TrimSpace(class); strings.HasPrefix(class, "org.apache.hadoop.") {
		return class[strings.LastIndexByte(class, '.')+1:]
	}
	return class
}
