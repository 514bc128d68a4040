package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const hadoopLib = "org.apache.hadoop.mapred.lib."

// hadoop runs a job into a new folder "out". Its flags are cut at "|".
func (p *place) hadoop(flags string) outcome {
	p.t.Helper()
	if err := os.RemoveAll(p.path("out")); err != nil {
		p.t.Fatal(err)
	}
	return p.thresh(append(strings.Split("hadoop-streaming|"+flags, "|"), "-output", "out")...)
}

func TestHadoopRules(t *testing.T) {
	t.Parallel()
	const (
		cats       = "-mapper|cat|-reducer|cat"
		oneMap     = "-D|mapred.map.tasks=1|"
		marked     = `sed 's/.*/<&>/'`
		dots       = "-D|stream.map.output.field.separator=.|-D|map.output.key.field.separator=.|"
		comparator = "-D|mapred.output.key.comparator.class=" + hadoopLib + "KeyFieldBasedComparator|"
		nLines     = "-inputformat|" + hadoopLib + "NLineInputFormat"
		byFields   = "|-partitioner|" + hadoopLib + "KeyFieldBasedPartitioner"
	)
	for _, c := range []struct {
		name, flags, input string
		parts              []string
	}{
		{"trailing tab", cats, "q\tr\ts\np\n\tt\n\no\t\n", []string{"\tt\n\t\no\t\np\t\nq\tr\ts\n"}},
		{"line ends of the input", oneMap + "-mapper|" + marked + "|-reducer|NONE", "\ufeffx\r\ry\r\n\ufeffz", []string{"<x>\t\n<>\t\n<y>\t\n<\ufeffz>\t\n"}},
		{"line ends of a script", oneMap + `-mapper|printf '\357\273\277a\rb\r\n\r\377\r'|-numReduceTasks|0`, "x", []string{"\ufeffa\t\nb\t\n\t\n\xff\t\n"}},
		{"only a byte-order mark", oneMap + cats, "\ufeff", []string{""}},
		{"record delimiter", "-D|textinputformat.record.delimiter=;|" + cats, "b;a;", []string{"a\t\nb\t\n"}},
		{"reducers always see a separator", "-mapper|cat|-reducer|tr '\t' :", "k\nj\tv\n", []string{"j:v\t\nk:\t\n"}},
		{"map separator is consumed", dots + "-D|stream.num.map.output.key.fields=2|" + cats, "b.1.x.y\na.2\n", []string{"a.2\t\nb.1\tx.y\n"}},
		{"reduce and output separators", "-Dstream.reduce.input.field.separator=,|-D|stream.reduce.output.field.separator=::|" +
			"-D|stream.num.reduce.output.key.fields=2|-D|mapred.textoutputformat.separator= = |" + cats, "k\ta::b::c\n", []string{"k,a::b = c\n"}},
		{"key only", "-D|stream.reduce.output=keyonlytext|-D|stream.reduce.input=keyonlytext|" + cats, "k\tv\n", []string{"k\n"}},
		{"identity reducer", "-D|mapred.textoutputformat.separator=,|-mapper|cat", "b\t1\t2\na\n", []string{"a,\nb,1\t2\n"}},
		{"identity mapper", "-mapper|" + hadoopLib + "IdentityMapper|-numReduceTasks|2", "first 1\nsecond\nc\nd\n", []string{"0\tfirst 1\n8\tsecond\n", "15\tc\n17\td\n"}},
		{"offsets", oneMap + "-D|stream.map.input.ignoreKey=false|-D|stream.map.input.field.separator=@|-mapper|cat|-reducer|NONE", "ab\nc\n", []string{"0@ab\t\n3@c\t\n"}},
		{"pairs", "-D|key.value.separator.in.input.line==|-inputformat|org.apache.hadoop.mapred.KeyValueTextInputFormat|" + cats, "b=1=2\na\n", []string{"a\t\nb\t1=2\n"}},
		{"a line for each mapper", nLines + "|-mapper|" + marked + "|-reducer|NONE", "aa\nbb\r\n\rdd", []string{"<0\taa>\n", "<3\tbb>\n", "<7\t>\n", "<8\tdd>\n"}},
		{"lines for each mapper", "-D|mapred.line.input.format.linespermap=2|-D|textinputformat.record.delimiter=;|-D|stream.map.input.ignoreKey=true|" +
			"-inputformat|org.apache.hadoop.mapreduce.lib.input.NLineInputFormat|-mapper|cat|-reducer|NONE|--split-size=1", "a;b\nc\nd\n", []string{"a;b\t\nc\t\n", "d\t\n"}},
		{"no line, no mapper", nLines + "|-mapper|false|-reducer|cat", "", []string{""}},
		{"no line, no part", nLines + "|-mapper|false|-reducer|NONE", "", nil},
		{"places of lines", "-D|mapreduce.input.lineinputformat.linespermap=2|" + nLines + "|-mapper|sh -c 'echo $map_input_start+$map_input_length'",
			"aa\nbb\r\ncc\rdd\nee", []string{"0+6\t\n12+2\t\n6+6\t\n"}},
		{"no shell", oneMap + `-mapper|printf [%s] $HOME a'b c'd "" * \ ">`, "x", []string{`[$HOME][a][b c][d][*][\][>]` + "\t\n"}},
		{"a line at a split's end is its own", "-mapper|cat|-reducer|NONE", "aa\nbb\ncc\ndd\n", []string{"aa\t\nbb\t\ncc\t\n", "dd\t\n"}},
		{"least split", "-D|mapred.min.split.size=11|-mapper|cat|-reducer|NONE", "aa\nbb\ncc\ndd\n", []string{"aa\t\nbb\t\ncc\t\ndd\t\n"}},
		{"zero reducers", oneMap + "-D|mapreduce.job.reduces=0|-mapper|cat|-combiner|false|-reducer|false", "b\na\n", []string{"b\t\na\t\n"}},
		// The hash of one byte is 31 and that byte, which is signed. 0xff gives 30.
		{"default partitioner", "-D|mapred.reduce.tasks=9|-numReduceTasks|3|" + cats, "d\ne\nf\n\xff\n", []string{"e\t\n\xff\t\n", "f\t\n", "d\t\n"}},
		{"secondary sort", dots + comparator + "-D|stream.num.map.output.key.fields=2|-D|mapred.text.key.partitioner.options=-k1,1|" +
			"-D|mapred.text.key.comparator.options=-k1,1 -k2,2nr|-numReduceTasks|2|" + cats + byFields,
			"d.9.x\ne.1.y\nd.10.z\nf.2\n", []string{"d.10\tz\nd.9\tx\nf.2\t\n", "e.1\ty\n"}},
		{"fields for partition win", dots + "-D|stream.num.map.output.key.fields=2|-D|mapred.text.key.partitioner.options=-k2,2|" +
			"-D|num.key.fields.for.partition=1|-numReduceTasks|2|" + cats + byFields, "d.1\nd.2\n", []string{"d.1\t\nd.2\t\n", ""}},
		{"options need their class", "-D|mapred.text.key.comparator.options=-nr|" + cats, "2\n10\n9\n", []string{"10\t\n2\t\n9\t\n"}},
		{"combiner goes by the reducer's settings", oneMap + "-D|stream.reduce.input.field.separator=+|-mapper|cat|-combiner|uniq", "b\t1\na\t2\nb\t1\n", []string{"a+2\t\nb+1\t\n"}},
		{"idle reducer is muted", "-numReduceTasks|2|-mapper|cat|-reducer|echo hi", "e\n", []string{"hi\t\n", ""}},
		{"lazy output", "-numReduceTasks|3|-lazyOutput|" + cats, "d\n", []string{"d\t\n"}},
		{"any exit", "-D|stream.non.zero.exit.is.failure=false|-mapper|grep a", "a\nb\nc\nd\n", []string{"a\t\n"}},
		{"aggregate", "-mapper|cat|-reducer|Aggregate", "longvaluesum:a\t2\nLongValueSum:b:c\t5\nLongValueSum:b:c\t-7\nDoubleValueSum:d\t1\n", []string{"d\t1.0\nb:c\t-2\na\t2\n"}},
		{"small input may go unread", oneMap + "-mapper|head -1", "a\nb\n", []string{"a\t\n"}},
		{"large input may, if so set", oneMap + "-D|stream.minRecWrittenToEnableSkip_=1|-mapper|head -1", numberedLines(50_000), []string{"line 000001\t\n"}},
		{"Thresh's flags", "--workers|2|" + cats + "|--reducers=2|-q|-verbose|-background", "e\nf\n", []string{"e\t\n", "f\t\n"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t)
			p.write("in", c.input)
			p.hadoop(c.flags + "|-input|in").ok()
			wantScriptOutput(t, p.parts("out"), c.parts)
		})
	}
}

func TestHadoopInputs(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for _, name := range []string{"flat/a", "flat/b", "flat/_log", "flat/.hidden", "tree/x/c", "tree/y/d"} {
		p.write(name, name+"\n")
	}
	p.write("flat/empty", "")
	const job = "-D|mapreduce.job.maps=1|-mapper|cat|-reducer|NONE|-input|"
	for flags, want := range map[string][]string{
		job + "flat": {"flat/a\t\n", "flat/b\t\n", ""},
		job + "flat/{a,b},tree/x|-input|file://" + p.path("tree/y/d"):                 {"flat/a\t\n", "flat/b\t\n", "tree/x/c\t\n", "tree/y/d\t\n"},
		job + "flat/b|tree/x,flat/a|--workers=1":                                      {"flat/b\t\n", "tree/x/c\t\n", "flat/a\t\n"},
		job + "tree/*":                                                                {"tree/x/c\t\n", "tree/y/d\t\n"},
		"-D|mapreduce.input.fileinputformat.input.dir.recursive=true|" + job + "tree": {"tree/x/c\t\n", "tree/y/d\t\n"},
	} {
		p.hadoop(flags).ok()
		wantScriptOutput(t, p.parts("out"), want)
	}
	for input, complaint := range map[string]string{"tree": "subfolder", "flat/_log": "hidden", "absent": "no such file", "flat/z*": "flat/z*"} {
		p.hadoop(job+input).fails(5, complaint)
	}
}

// mrjob's mapper_raw gives each mapper one line of a list of files, and takes the file's name from its second field.
func TestHadoopGivesEachMapperALineOfAList(t *testing.T) {
	t.Parallel()
	needPrograms(t, "gzip")
	p := newPlace(t)
	p.write("lists/1", "a\nb c\n")
	p.write("lists/2", "absent\n")
	p.write("a", "first\n")
	p.write("b c", "second\n")
	const job = `-inputformat|NLineInputFormat|-mapper|sh -c 'cat "$(cut -f 2)"'|-reducer|NONE|--max-attempts=1|-input|`
	p.hadoop(job + "lists/1|--workers=2").ok()
	wantScriptOutput(t, p.parts("out"), []string{"first\t\n", "second\t\n"})
	p.replay(p.hadoop(job+"lists")).fails(1, "absent")

	p.write("utf16", "\xff\xfea\x00\n\x00a\x00")
	p.inShell("gzip lists/1").ok()
	for _, input := range []string{"lists/1.gz", "utf16"} {
		p.hadoop(job+input).fails(5, input+" is compressed or must be decoded")
		p.hadoop("-D|mapred.line.input.format.linespermap=2|-inputformat|NLineInputFormat|-reducer|NONE|-input|" + input).ok()
		if parts := p.parts("out"); len(parts) != 1 || !strings.HasPrefix(parts[0], "0\ta\n2\t") {
			t.Errorf("%s: %q", input, parts)
		}
	}
}

func TestHadoopEnvironment(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "aaaa\nbbbb\n")
	p.write("site.xml", "<configuration><property><name>from.file</name><value>f</value></property>"+
		"<property><name>my.key-1</name><value>loses</value></property></configuration>")
	p.write("show", `[ -d "$TMPDIR" ] && [ -d "$mapreduce_job_local_dir" ] || exit
echo $mapreduce_task_ismap $mapred_task_is_map $mapreduce_task_partition $map_input_start+$mapreduce_map_input_length $mapreduce_map_input_file
echo $my_key_1 $from_file $io_sort_mb $mapreduce_task_io_sort_mb $mapred_reduce_tasks $CUT $overruled
echo $mapreduce_job_id $mapreduce_task_id $mapred_task_id
echo kept > $mapreduce_task_output_dir/side-$mapreduce_task_partition
echo '#counter:g,n,4' >&2`) // no #! line, and not executable
	p.hadoop("-conf|site.xml|-D|my.key-1=a=b|-D|io.sort.mb=7|-D|overruled=no|-D|stream.stderr.reporter.prefix=#|-D|stream.map.output=keyonlytext|"+
		"-input|in|-file|show|-mapper|show|-reducer|NONE|-cmdenv|CUT=x y|-cmdenv|overruled=yes|-cmdenv|TMPDIR=/absent").fails(0, "g.n: 8")
	for i, part := range p.parts("out") {
		want := fmt.Sprintf(`^true true %d %d\+5 file:/.*/in\na=b f 7 7 0 x yes\njob_\d+_0001 task_\d+_0001_m_00000%[1]d attempt_\d+_0001_m_00000%[1]d_\d+\n$`, i, 5*i)
		if !regexp.MustCompile(want).MatchString(part) {
			t.Errorf("part %d:\n%s", i, part)
		}
	}
	wantScriptOutput(t, names(t, p.path("out")), []string{"_SUCCESS", "part-00000", "part-00001", "side-0", "side-1"})
	p.thresh("verify", "out").ok()

	p.hadoop(`-D|stream.jobconf.truncate.limit=3|-D|long=abcdef|-input|in|-mapper|cat|-reducer|sh -c 'echo $long $mapreduce_task_ismap'`).ok()
	wantScriptOutput(t, p.parts("out"), []string{"abc fal\t\n"})
}

func TestHadoopShipsFilesAndArchives(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	var zipped, tarred, escaping bytes.Buffer
	zipper, gzipper := zip.NewWriter(&zipped), gzip.NewWriter(&tarred)
	tarrer, escaper := tar.NewWriter(gzipper), tar.NewWriter(&escaping)
	p.write("tree/sub/word", "packed\n")
	err := errors.Join(zipper.AddFS(os.DirFS(p.path("tree"))), zipper.Close(), tarrer.AddFS(os.DirFS(p.path("tree"))),
		tarrer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "./link", Linkname: "sub/word"}), tarrer.Close(), gzipper.Close(),
		escaper.WriteHeader(&tar.Header{Name: "../outside"}), escaper.Close())
	if err != nil {
		t.Fatal(err)
	}
	p.write("a.zip", zipped.String())
	p.write("b.tgz", tarred.String())
	p.write("escaping.tar", escaping.String())
	p.write("broken.zip", "not a zip file")
	p.write("lookup", "plain\n")
	p.write("code/map.sh", "#!/bin/sh\ncat lookup renamed a.zip/sub/word env/link old\n")
	p.write("in", "x")
	p.hadoop("-files|lookup,lookup#renamed|-archives|a.zip,b.tgz#env|-input|in|-file|code/map.sh|-cacheFile|lookup#old|-mapper|code/map.sh|-reducer|NONE").ok()
	wantScriptOutput(t, p.parts("out"), []string{"plain\t\nplain\t\npacked\t\npacked\t\nplain\t\n"})
	p.hadoop("-file|lookup|code/map.sh|-cacheFile|lookup#old|lookup#renamed|-cacheArchive|a.zip|b.tgz#env|-input|in|-mapper|map.sh|-reducer|NONE").ok()
	wantScriptOutput(t, p.parts("out"), []string{"plain\t\nplain\t\npacked\t\npacked\t\nplain\t\n"})
	p.hadoop("-archives|escaping.tar|-input|in").fails(5, "../outside")
	p.hadoop("-archives|broken.zip|-input|in").fails(5, "cannot ship broken.zip")
	p.hadoop("-files|lookup#../up|-input|in").fails(1, "../up")
}

func TestHadoopCompressesOutput(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "b\na\n")
	for _, c := range []struct {
		codec, part string
		open        func(io.Reader) (io.ReadCloser, error)
	}{
		{"", "part-00000.deflate", zlib.NewReader},
		{"-D|mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec|", "part-00000.gz",
			func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	} {
		p.hadoop(c.codec + "-D|mapred.output.compress=true|-input|in|-mapper|cat").ok()
		stored := p.read("out/" + c.part)
		reader, err := c.open(strings.NewReader(stored))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(reader)
		wantScriptOutput(t, string(text), "a\t\nb\t\n")

		p.write(c.part, stored+stored)
		p.hadoop("-mapper|cat|-input|" + c.part).ok()
		wantScriptOutput(t, p.parts("out"), []string{"a\t\na\t\nb\t\nb\t\n"})
		p.write(c.part, stored[:len(stored)-2])
		p.hadoop("-mapper|cat|-input|"+c.part).fails(1, "truncated")
	}
}

func TestHadoopExitCodes(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", numberedLines(50_000))
	for _, c := range []struct {
		flags     string
		code      int
		complaint string
	}{
		{"-mapper|cat|stray", 1, `"stray"`},
		{"-outputs|x", 1, "outputs"},
		{"-mapper|cat|-D|a=b", 1, "-D is a generic option"},
		{"-D|novalue", 1, "KEY=VALUE"},
		{"-mapper|com.example.Mapper", 1, "com.example.Mapper"},
		{"-inputreader|StreamXmlRecordReader", 1, "StreamXmlRecordReader"},
		{"-mapper|grep absent", 1, "exited with status 1"},
		{"-mapper|head -1", 1, "before it had read its input"},
		{"-mapper|no-such-program", 1, "could not be started"},
		{"-mapper|cat|-reducer|none", 1, "could not be started"},
		{"-mapper|sed d|-reducer|false", 1, "the reducer exited"},
		{"-mapper|cat|-reducer|aggregate", 1, `"line 000001"`},
		{"-D|mapred.task.timeout=200|-D|mapred.map.max.attempts=1|-mapper|sleep 100", 1, "no progress for 200ms"},
		{"-files|absent", 2, "absent"},
		{"-conf|absent.xml", 2, "absent.xml"},
		{"-conf|in", 3, "-conf in"},
		{"-io|typedbytes", 3, "typedbytes"},
		{"-fs|hdfs://name", 3, "hdfs://name"},
		{"-partitioner|com.example.KeyFieldBasedPartitioner", 3, "com.example"},
		{"-inputformat|" + hadoopLib + "CombineTextInputFormat", 3, "CombineTextInputFormat"},
		{"-D|mapred.line.input.format.linespermap=0|-inputformat|NLineInputFormat", 3, "linespermap=0"},
		{"-outputformat|SequenceFileOutputFormat", 3, "SequenceFileOutputFormat"},
		{"-D|mapred.output.compress=true|-D|mapred.output.compression.codec=SnappyCodec", 3, "SnappyCodec"},
		{"-D|mapreduce.input.pathFilter.class=a.B", 3, "pathFilter"},
		{"-D|mapred.linerecordreader.maxlength=80", 3, "maxlength"},
		{"-jobconf|mapreduce.job.reduces=many", 3, "reduces=many"},
	} {
		p.hadoop(c.flags+"|-input|in").fails(c.code, c.complaint)
		if slices.Contains(names(t, p.dir), "out") {
			t.Fatalf("%s left an output", c.flags)
		}
	}
	p.thresh("hadoop-streaming", "-input", "in").fails(1, "required")
	p.thresh("hadoop-streaming", "-input", "in", "-output", t.TempDir()).fails(5, "already exists")
	if help := p.thresh("hadoop-streaming", "-help").ok(); !strings.Contains(help, "numReduceTasks") {
		t.Errorf("help:\n%s", help)
	}
}

func TestHadoopIsInterrupted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l := newLifeline(r.place)
	r.write("in", "x")
	job := r.start(r.command(program(t, "cmd/thresh"), "hadoop-streaming", "-input", "in", "-output", "out", "-mapper", `sh -c "`+stubborn+`"`))
	l.await(l.opened)
	job.signal(syscall.SIGINT).wait().fails(6)
	l.await(l.ended)
}

func TestHadoopReplays(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "aa\nbb\ncc\ndd\nee\n")
	failed := p.hadoop(`-D|a=b|-input|in|-mapper|sh -c 'echo $a; ! grep dd'|--split-size=3`)
	failed.fails(1, "bytes 7 to 10")
	replayed := p.replay(failed)
	replayed.fails(1, "exited with status 1")
	wantScriptOutput(t, replayed.stdout, "b\ndd\n")
}

func TestCommonFlagsMayPrecedeHadoopStreaming(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "b\t2\na\t1\n")
	p.thresh(strings.Fields("-q --workers 1 hadoop-streaming -D mapred.reduce.tasks=1 -input in -output out -mapper cat")...).ok()
	if got := p.read("out/part-00000"); got != "a\t1\nb\t2\n" {
		t.Errorf("got %q", got)
	}
}
