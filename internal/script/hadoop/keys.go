package hadoop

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
	keyInputDir           = "mapreduce.input.fileinputformat.inputdir"
	keyWorkingDir         = "mapreduce.job.working.dir"
	keyMapEnv             = "mapreduce.map.env"
	keyReduceEnv          = "mapreduce.reduce.env"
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
	keyInputDir:           "mapred.input.dir",
	keyWorkingDir:         "mapred.working.dir",
	keyMapEnv:             "mapred.map.child.env",
	keyReduceEnv:          "mapred.reduce.child.env",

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
	"stream.addenvironment":                            {"", "use -cmdenv"},
	"stream.map.streamprocessor":                       {"", "use -mapper"},
	"stream.combine.streamprocessor":                   {"", "use -combiner"},
	"stream.reduce.streamprocessor":                    {"", "use -reducer"},
	"mapred.output.value.groupfn.class":                {"", "scripts find their own groups"},
	"aggregate.max.num.unique.values":                  {"", "all values are counted"},
}

// ignored is the keys that can change a result in Hadoop, but only draw a warning here, each with what to do.
var ignored = map[string]string{
	keyInputDir:                "to read those files too, use -input",
	keyWorkingDir:              "relative paths start at the current folder",
	"tmpfiles":                 "use -files",
	"tmparchives":              "use -archives",
	"fs.local.block.size":      "use --split-size",
	"mapreduce.admin.user.env": "use mapred.child.env",
}
