package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/script"
	"github.com/thresh/thresh/internal/script/ship"
)

// Translate makes config run the job that the flags describe. configure calls script.Job.Configure, with the value of --replay.
func (f *Flags) Translate(stray []string, config *driver.Config, configure func(*script.Job, *driver.Config) error) error {
	switch {
	case f.set.Changed("inputs-from"):
		return plan.Usagef("--inputs-from is not supported here: put each input after -input")
	case len(stray) > 0:
		return plan.Usagef("unexpected argument %q: quote a command that has spaces, and put each input after -input", stray[0])
	case len(f.inputs) == 0 || config.Output == "":
		return plan.Usagef("-input and -output are required")
	case f.inputReader != "":
		return plan.Usagef("-inputreader %s is not supported: only lines are", f.inputReader)
	}
	if err := f.checkOrder(config.Identity); err != nil {
		return err
	}
	c, err := f.conf(config)
	if err != nil {
		return err
	}
	job, err := f.job(c)
	if err != nil {
		return err
	}
	f.configureEngine(c, config)
	f.warnOfRepeats(c, config.Identity)
	config.Warnings = append(config.Warnings, c.warnings...)
	job.Env, job.Around = c.environment(f.env)
	job.BaseEnv = c.taskEnvironment()
	if err := cmp.Or(c.err, configure(job, config)); err != nil {
		return err
	}
	if len(f.confs) > 0 || f.additionalConf != "" { // their contents are part of what the job is
		config.Identity = append(slices.Clip(config.Identity), fmt.Sprintf("%q", c.values))
		job.Note = fmt.Sprintf("with keys from files (digest %08x)", crc32.ChecksumIEEE(fmt.Appendf(nil, "%q", c.values)))
	}
	if c.values[keyJobName] != defaults[keyJobName] {
		config.Name = c.values[keyJobName]
	}
	return nil
}

// conf gathers the keys, and the flags that stand for keys. Flags win over -D, and -D over files.
func (f *Flags) conf(config *driver.Config) (*conf, error) {
	c := newConf()
	for _, path := range f.confs {
		if err := c.read("-conf", path); err != nil {
			return nil, err
		}
	}
	if f.additionalConf != "" {
		if err := c.read("-additionalconfspec", f.additionalConf); errors.Is(err, fs.ErrNotExist) {
			c.warn("%v, so it sets no keys", err)
		} else if err != nil {
			return nil, err
		}
	}
	if err := c.define(slices.Concat(f.defines, f.jobconfs)...); err != nil {
		return nil, err
	}
	c.warnOfIgnored()
	if f.inputFormat == "" && c.inputFormat() != textInput {
		c.warn("%s counts here, but Hadoop Streaming goes only by -inputformat", keyInputFormat)
	}
	for key, value := range map[string]string{
		keyReduces: f.reduces, keyPartitioner: f.partitioner, keyInputFormat: f.inputFormat, keyOutputFormat: f.outputFormat,
		keyFileSystem:      f.fileSystem,
		"stream.map.input": f.io, "stream.map.output": f.io, "stream.reduce.input": f.io, "stream.reduce.output": f.io,
		keyInputDir: strings.Join(f.inputs, ","),
		"mapreduce.output.fileoutputformat.outputdir": config.Output,
	} {
		if value != "" {
			c.set(key, value)
		}
	}
	if config.Reducers > 0 {
		c.set(keyReduces, strconv.Itoa(config.Reducers))
	}
	if f.reducer == "NONE" {
		c.set(keyReduces, "0")
	}
	c.refuseUnsupported()
	c.class(keyOutputFormat, "TextOutputFormat")
	if name := c.text(keyFileSystem, "local"); name != "local" && !strings.HasPrefix(name, "file:") {
		c.refuse(keyFileSystem, "only local files are supported, and s3:// URLs given in full")
	}
	return c, nil
}

func (f *Flags) job(c *conf) (*script.Job, error) {
	anyExit := !c.flag("stream.non.zero.exit.is.failure", true)
	job := &script.Job{
		Lazy:      f.lazy,
		Files:     f.shipped(),
		Succeeded: func(status int) bool { return status == 0 || anyExit },
		Reporter:  c.text("stream.stderr.reporter.prefix", script.DefaultReporter),
		LoneCR:    true,
		MuteIdle:  true,
	}
	for _, variable := range f.env {
		if strings.IndexByte(variable, '=') < 1 {
			return nil, plan.Usagef("-cmdenv %q: want NAME=VALUE", variable)
		}
	}
	mapper, err := newScript("-mapper", f.mapper, "IdentityMapper", job.Files)
	if err != nil {
		return nil, err
	}
	mapper.MayLeaveAfter = c.number("stream.minRecWrittenToEnableSkip_", math.MaxInt64, 0, math.MaxInt64)
	printed := c.feedMapper(mapper)
	outputSeparator := c.text(keyOutputSeparator, "\t")
	if c.reduces() == 0 {
		mapper.Finish = printed.finish(outputSeparator)
		job.Map = *mapper
		return job, nil
	}

	stored := c.packing(printed)
	mapper.NewCut = stored.cutter(printed)
	partition, fields := c.partitioner(printed)
	if job.Map, job.Partition = *mapper, partition; fields != nil {
		job.Route = fields.route(stored)
	}
	if strings.EqualFold(f.reducer, "aggregate") {
		job.Reduce = &script.Script{Fold: aggregate(stored, outputSeparator), Join: stored.join("\t", false)}
		return job, nil
	}
	combiner, combinerErr := newScript("-combiner", f.combiner, "IdentityReducer", job.Files)
	reducer, reducerErr := newScript("-reducer", f.reducer, "IdentityReducer", job.Files)
	if err := cmp.Or(combinerErr, reducerErr); err != nil {
		return nil, err
	}
	// A combiner goes by the reducer's settings.
	join := stored.join(c.text("stream.reduce.input.field.separator", "\t"), c.keyOnly("stream.reduce.input"))
	reduced := c.printing("reduce")
	if combiner.Command != nil {
		combiner.Join, combiner.NewCut = join, stored.cutter(reduced)
		job.Combine = combiner
	}
	if job.Reduce = reducer; reducer.Command != nil {
		reducer.Join, reducer.Finish = join, reduced.finish(outputSeparator)
	} else {
		reducer.Join = stored.join(outputSeparator, printed.keyOnly)
	}
	return job, nil
}

func (c *conf) reduces() int { return int(c.number(keyReduces, 1, 0, plan.MaxPartitions)) }

// javaClass tells com.example.Mapper from mapper.R.
var javaClass = regexp.MustCompile(`^([a-z]\w*\.){2,}[A-Z][\w$]+$`)

func newScript(flag, text, identity string, files []ship.File) (*script.Script, error) {
	program := &script.Script{MayLeaveAfter: math.MaxInt64}
	if text == "" || simpleName(text) == identity {
		return program, nil
	}
	if program.Command, program.Text = splitCommand(text), text; len(program.Command) == 0 {
		return nil, plan.Usagef("%s %q names no program", flag, text)
	}
	name := &program.Command[0]
	if i := slices.IndexFunc(files, func(f ship.File) bool { return samePath(f.Path, *name) || f.Name == *name }); i >= 0 {
		*name = files[i].Name
	} else if javaClass.MatchString(text) {
		return nil, plan.Usagef("%s %s: Java classes are not supported, apart from %s", flag, text, identity)
	}
	return program, nil
}

// token is a quoted text, or a word. A quote that is not closed runs to the end.
var token = regexp.MustCompile(`'([^']*)'?|"([^"]*)"?|([^ '"]+)`)

// splitCommand knows spaces and quotes, and nothing else of a shell. A quote also ends the word before it.
func splitCommand(text string) []string {
	var words []string
	for _, found := range token.FindAllStringSubmatch(text, -1) {
		if word := found[1] + found[2] + found[3]; word != "" {
			words = append(words, word)
		}
	}
	return words
}

func (f *Flags) shipped() []ship.File {
	var files []ship.File
	add := func(lists []string, archive bool) {
		for _, list := range lists {
			for entry := range strings.SplitSeq(list, ",") {
				path, name, _ := strings.Cut(entry, "#")
				path = localPath(path)
				files = append(files, ship.File{Path: path, Name: cmp.Or(name, ship.BaseName(path)), Archive: archive})
			}
		}
	}
	add(slices.Concat(f.files, f.cacheFiles), false)
	add(slices.Concat(f.archives, f.cacheArchives), true)
	for _, path := range f.file {
		files = append(files, ship.File{Path: localPath(path), Name: ship.BaseName(path)})
	}
	return files
}

var codecs = map[string]output.Compression{"DefaultCodec": output.Deflate, "DeflateCodec": output.Deflate,
	"GzipCodec": output.Gzip, "ZStandardCodec": output.Zstd}

// configureEngine obeys the keys that are not the scripts' business, where no flag of Thresh's own overrules them.
func (f *Flags) configureEngine(c *conf, config *driver.Config) {
	for _, list := range f.inputs {
		config.Inputs = append(config.Inputs, splitPaths(list)...)
	}
	config.Output, config.Reducers = localPath(config.Output), c.reduces()

	text := &config.Settings.Format
	text.LoneCR = true
	if c.inputFormat() != nLineInput { // Hadoop's NLineInputFormat ignores this key
		text.Separator = cmp.Or(text.Separator, c.text("textinputformat.record.delimiter", ""))
	}
	config.Preflight, config.Splitter = c.preflight(config), c.splitter(*text)
	if config.Settings.Compression == output.Uncompressed && c.flag(keyCompress, false) {
		config.Settings.Compression = codecs[c.class(keyCodec, "DefaultCodec", "DeflateCodec", "GzipCodec", "ZStandardCodec")]
	}
	if !f.set.Changed("task-timeout") {
		config.TaskTimeout = time.Duration(c.number(keyTimeout, 0, 0, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	}
	if !f.set.Changed("max-attempts") { // there is one limit, so one that was changed stands for both
		attempts := []int64{c.number("mapreduce.map.maxattempts", 1, 1, math.MaxInt32), c.number("mapreduce.reduce.maxattempts", 1, 1, math.MaxInt32)}
		if attempts = slices.DeleteFunc(attempts, func(n int64) bool { return n == driver.DefaultMaxAttempts }); len(attempts) > 0 {
			config.MaxAttempts = int(slices.Max(attempts))
		}
	}
	if !c.flag("mapreduce.map.speculative", true) || !c.flag("mapreduce.reduce.speculative", true) {
		config.NoBackups = true
	}
}
