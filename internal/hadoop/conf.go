package hadoop

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/thresh/thresh/internal/op"
)

// The keys that are named more than once.
const (
	keyReduces            = "mapreduce.job.reduces"
	keyMaps               = "mapreduce.job.maps"
	keyJobName            = "mapreduce.job.name"
	keyFieldSeparator     = "mapreduce.map.output.key.field.separator"
	keyPartitioner        = "mapred.partitioner.class"
	keyPartitionerOptions = "mapreduce.partition.keypartitioner.options"
	keyComparator         = "mapreduce.job.output.key.comparator.class"
	keyComparatorOptions  = "mapreduce.partition.keycomparator.options"
	keyInputFormat        = "mapred.input.format.class"
	keyOutputFormat       = "mapred.output.format.class"
	keyValueSeparator     = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	keyOutputSeparator    = "mapreduce.output.textoutputformat.separator"
	keyCompress           = "mapreduce.output.fileoutputformat.compress"
	keyCodec              = "mapreduce.output.fileoutputformat.compress.codec"
	keyMinSplit           = "mapreduce.input.fileinputformat.split.minsize"
	keyLinesPerMap        = "mapreduce.input.lineinputformat.linespermap"
	keyRecursive          = "mapreduce.input.fileinputformat.input.dir.recursive"
	keyTimeout            = "mapreduce.task.timeout"
	keyFileSystem         = "fs.defaultFS"
)

// oldNames is what keys were called before Hadoop 2. Both names are read, and both reach the scripts.
var oldNames = map[string]string{
	keyReduces:            "mapred.reduce.tasks",
	keyMaps:               "mapred.map.tasks",
	keyJobName:            "mapred.job.name",
	keyFieldSeparator:     "map.output.key.field.separator",
	keyPartitionerOptions: "mapred.text.key.partitioner.options",
	keyComparator:         "mapred.output.key.comparator.class",
	keyComparatorOptions:  "mapred.text.key.comparator.options",
	keyValueSeparator:     "key.value.separator.in.input.line",
	keyOutputSeparator:    "mapred.textoutputformat.separator",
	keyCompress:           "mapred.output.compress",
	keyCodec:              "mapred.output.compression.codec",
	keyMinSplit:           "mapred.min.split.size",
	keyLinesPerMap:        "mapred.line.input.format.linespermap",
	keyRecursive:          "mapred.input.dir.recursive",
	keyTimeout:            "mapred.task.timeout",
	keyFileSystem:         "fs.default.name",

	"mapreduce.map.output.compress": "mapred.compress.map.output",
	"mapreduce.map.maxattempts":     "mapred.map.max.attempts",
	"mapreduce.reduce.maxattempts":  "mapred.reduce.max.attempts",
	"mapreduce.map.speculative":     "mapred.map.tasks.speculative.execution",
	"mapreduce.reduce.speculative":  "mapred.reduce.tasks.speculative.execution",
	"mapreduce.task.io.sort.mb":     "io.sort.mb",

	"mapreduce.input.linerecordreader.line.maxlength": "mapred.linerecordreader.maxlength",
	"mapreduce.map.failures.maxpercent":               "mapred.max.map.failures.percent",
	"mapreduce.reduce.failures.maxpercent":            "mapred.max.reduce.failures.percent",
	"mapreduce.map.skip.maxrecords":                   "mapred.skip.map.max.skip.records",
	"mapreduce.reduce.skip.maxgroups":                 "mapred.skip.reduce.max.skip.groups",
	"mapreduce.job.cache.files":                       "mapred.cache.files",
	"mapreduce.job.cache.archives":                    "mapred.cache.archives",

	"mapreduce.input.fileinputformat.inputdir":    "mapred.input.dir",
	"mapreduce.output.fileoutputformat.outputdir": "mapred.output.dir",
	"mapreduce.map.input.file":                    "map.input.file",
	"mapreduce.map.input.start":                   "map.input.start",
	"mapreduce.map.input.length":                  "map.input.length",
	"mapreduce.job.id":                            "mapred.job.id",
	"mapreduce.job.local.dir":                     "job.local.dir",
	"mapreduce.task.id":                           "mapred.tip.id",
	"mapreduce.task.attempt.id":                   "mapred.task.id",
	"mapreduce.task.partition":                    "mapred.task.partition",
	"mapreduce.task.ismap":                        "mapred.task.is.map",
	"mapreduce.task.output.dir":                   "mapred.work.output.dir",
}

// defaults is the keys that a script can count on finding.
var defaults = map[string]string{
	keyReduces: "1", keyMaps: "2", keyJobName: "streamjob", keyCompress: "false", keyMinSplit: "0", keyTimeout: "600000",
	"mapreduce.map.maxattempts": "4", "mapreduce.reduce.maxattempts": "4",
	"mapreduce.map.speculative": "true", "mapreduce.reduce.speculative": "true",
	"mapreduce.map.output.compress": "false", "mapreduce.task.io.sort.mb": "100",
}

// unsupported is the keys that would change a result, each with the value that leaves it as it is, and what to do.
var unsupported = map[string]struct{ harmless, advice string }{
	"mapreduce.input.linerecordreader.line.maxlength":  {"2147483647", "--max-record refuses long lines"},
	"mapreduce.fileoutputcommitter.marksuccessfuljobs": {"true", "_SUCCESS is what makes an output complete"},
	"mapreduce.map.failures.maxpercent":                {"0", "every task must succeed"},
	"mapreduce.reduce.failures.maxpercent":             {"0", "every task must succeed"},
	"mapreduce.map.skip.maxrecords":                    {"0", "use --skip-bad-records"},
	"mapreduce.reduce.skip.maxgroups":                  {"0", "a reducer's records are never skipped"},
	"mapreduce.job.cache.files":                        {"", "use -files"},
	"mapreduce.job.cache.archives":                     {"", "use -archives"},
	"mapreduce.map.env":                                {"", "use -cmdenv"},
	"mapreduce.reduce.env":                             {"", "use -cmdenv"},
	"mapred.child.env":                                 {"", "use -cmdenv"},
	"stream.addenvironment":                            {"", "use -cmdenv"},
	"stream.map.streamprocessor":                       {"", "use -mapper"},
	"stream.combine.streamprocessor":                   {"", "use -combiner"},
	"stream.reduce.streamprocessor":                    {"", "use -reducer"},
	"mapred.output.value.groupfn.class":                {"", "scripts find their own groups"},
	"aggregate.max.num.unique.values":                  {"", "all values are counted"},
}

// conf is a job's configuration, by the keys' present names. Its getters note the first bad value in err.
type conf struct {
	values map[string]string
	err    error
}

func newConf() *conf { return &conf{values: maps.Clone(defaults)} }

func presentName(key string) string {
	for name, old := range oldNames {
		if key == old {
			return name
		}
	}
	return key
}

func (c *conf) set(key, value string) { c.values[presentName(key)] = value }

// define takes the argument of a -D.
func (c *conf) define(option string) error {
	key, value, ok := strings.Cut(option, "=")
	if key = strings.TrimSpace(key); !ok || key == "" {
		return op.Usagef("-D %q: want KEY=VALUE", option)
	}
	c.set(key, value)
	return nil
}

// read takes the argument of a -conf.
func (c *conf) read(path string) error {
	text, err := os.ReadFile(localPath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return exitWith(exitFileNotFound, "-conf: %w", err)
	}
	var file struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	if err := cmp.Or(err, xml.Unmarshal(text, &file)); err != nil {
		return exitWith(exitConfiguration, "-conf %s: %w", path, err)
	}
	for _, property := range file.Properties {
		c.set(strings.TrimSpace(property.Name), property.Value)
	}
	return nil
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
