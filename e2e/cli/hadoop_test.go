package cli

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

	"github.com/thresh/thresh/e2e/internal/harness"
)

const hadoopLib = "org.apache.hadoop.mapred.lib."

// hadoop runs a job into a new folder "out". Its flags are cut at "|".
func hadoop(s *harness.Sandbox, flags string) harness.Result {
	s.T.Helper()
	if err := os.RemoveAll(s.Path("out")); err != nil {
		s.T.Fatal(err)
	}
	return s.Thresh(append(strings.Split("hadoop-streaming|"+flags, "|"), "-output", "out")...)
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
			s := harness.NewSandbox(t)
			s.Write("in", c.input)
			hadoop(s, c.flags+"|-input|in").OK()
			expectEqual(t, s.Parts("out"), c.parts)
		})
	}
}

func TestHadoopInputs(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for _, name := range []string{"flat/a", "flat/b", "flat/_log", "flat/.hidden", "tree/x/c", "tree/y/d"} {
		s.Write(name, name+"\n")
	}
	s.Write("flat/empty", "")
	const job = "-D|mapreduce.job.maps=1|-mapper|cat|-reducer|NONE|-input|"
	for flags, want := range map[string][]string{
		job + "flat": {"flat/a\t\n", "flat/b\t\n", ""},
		job + "flat/{a,b},tree/x|-input|file://" + s.Path("tree/y/d"):                 {"flat/a\t\n", "flat/b\t\n", "tree/x/c\t\n", "tree/y/d\t\n"},
		job + "flat/b|tree/x,flat/a|--workers=1":                                      {"flat/b\t\n", "tree/x/c\t\n", "flat/a\t\n"},
		job + "tree/*":                                                                {"tree/x/c\t\n", "tree/y/d\t\n"},
		"-D|mapreduce.input.fileinputformat.input.dir.recursive=true|" + job + "tree": {"tree/x/c\t\n", "tree/y/d\t\n"},
	} {
		hadoop(s, flags).OK()
		expectEqual(t, s.Parts("out"), want)
	}
	for input, complaint := range map[string]string{"tree": "subfolder", "flat/_log": "hidden", "absent": "no such file", "flat/z*": "flat/z*"} {
		hadoop(s, job+input).Exits(5, complaint)
	}
}

// mrjob's mapper_raw gives each mapper one line of a list of files, and takes the file's name from its second field.
func TestHadoopGivesEachMapperALineOfAList(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, "gzip")
	s := harness.NewSandbox(t)
	s.Write("lists/1", "a\nb c\n")
	s.Write("lists/2", "absent\n")
	s.Write("a", "first\n")
	s.Write("b c", "second\n")
	const job = `-inputformat|NLineInputFormat|-mapper|sh -c 'cat "$(cut -f 2)"'|-reducer|NONE|--max-attempts=1|-input|`
	hadoop(s, job+"lists/1|--workers=2").OK()
	expectEqual(t, s.Parts("out"), []string{"first\t\n", "second\t\n"})
	replay(s, hadoop(s, job+"lists")).Exits(1, "absent")

	s.Write("utf16", "\xff\xfea\x00\n\x00a\x00")
	inShell(s, "gzip lists/1").OK()
	for _, input := range []string{"lists/1.gz", "utf16"} {
		hadoop(s, job+input).Exits(5, input+" is compressed or must be decoded")
		hadoop(s, "-D|mapred.line.input.format.linespermap=2|-inputformat|NLineInputFormat|-reducer|NONE|-input|"+input).OK()
		if parts := s.Parts("out"); len(parts) != 1 || !strings.HasPrefix(parts[0], "0\ta\n2\t") {
			t.Errorf("%s: %q", input, parts)
		}
	}
}

func TestHadoopEnvironment(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "aaaa\nbbbb\n")
	s.Write("site.xml", "<configuration><property><name>from.file</name><value>f</value></property>"+
		"<property><name>my.key-1</name><value>loses</value></property></configuration>")
	s.Write("show", `[ -d "$TMPDIR" ] && [ -d "$mapreduce_job_local_dir" ] || exit
echo $mapreduce_task_ismap $mapred_task_is_map $mapreduce_task_partition $map_input_start+$mapreduce_map_input_length $mapreduce_map_input_file
echo $my_key_1 $from_file $io_sort_mb $mapreduce_task_io_sort_mb $mapred_reduce_tasks $CUT $overruled
echo $mapreduce_job_id $mapreduce_task_id $mapred_task_id
echo kept > $mapreduce_task_output_dir/side-$mapreduce_task_partition
echo '#counter:g,n,4' >&2`) // no #! line, and not executable
	hadoop(s, "-conf|site.xml|-D|my.key-1=a=b|-D|io.sort.mb=7|-D|overruled=no|-D|stream.stderr.reporter.prefix=#|-D|stream.map.output=keyonlytext|"+
		"-input|in|-file|show|-mapper|show|-reducer|NONE|-cmdenv|CUT=x y|-cmdenv|overruled=yes|-cmdenv|TMPDIR=/absent").Exits(0, "g.n: 8")
	for i, part := range s.Parts("out") {
		want := fmt.Sprintf(`^true true %d %d\+5 file:/.*/in\na=b f 7 7 0 x yes\njob_\d+_0001 task_\d+_0001_m_00000%[1]d attempt_\d+_0001_m_00000%[1]d_\d+\n$`, i, 5*i)
		if !regexp.MustCompile(want).MatchString(part) {
			t.Errorf("part %d:\n%s", i, part)
		}
	}
	expectEqual(t, harness.ListDir(t, s.Path("out")), []string{"_SUCCESS", "part-00000", "part-00001", "side-0", "side-1"})
	s.Thresh("verify", "out").OK()

	hadoop(s, `-D|stream.jobconf.truncate.limit=3|-D|long=abcdef|-input|in|-mapper|cat|-reducer|sh -c 'echo $long $mapreduce_task_ismap'`).OK()
	expectEqual(t, s.Parts("out"), []string{"abc fal\t\n"})
}

func TestHadoopShipsFilesAndArchives(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	var zipped, tarred, escaping bytes.Buffer
	zipper, gzipper := zip.NewWriter(&zipped), gzip.NewWriter(&tarred)
	tarrer, escaper := tar.NewWriter(gzipper), tar.NewWriter(&escaping)
	s.Write("tree/sub/word", "packed\n")
	err := errors.Join(zipper.AddFS(os.DirFS(s.Path("tree"))), zipper.Close(), tarrer.AddFS(os.DirFS(s.Path("tree"))),
		tarrer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "./link", Linkname: "sub/word"}), tarrer.Close(), gzipper.Close(),
		escaper.WriteHeader(&tar.Header{Name: "../outside"}), escaper.Close())
	if err != nil {
		t.Fatal(err)
	}
	s.Write("a.zip", zipped.String())
	s.Write("b.tgz", tarred.String())
	s.Write("escaping.tar", escaping.String())
	s.Write("broken.zip", "not a zip file")
	s.Write("lookup", "plain\n")
	s.Write("code/map.sh", "#!/bin/sh\ncat lookup renamed a.zip/sub/word env/link old\n")
	s.Write("in", "x")
	hadoop(s, "-files|lookup,lookup#renamed|-archives|a.zip,b.tgz#env|-input|in|-file|code/map.sh|-cacheFile|lookup#old|-mapper|code/map.sh|-reducer|NONE").OK()
	expectEqual(t, s.Parts("out"), []string{"plain\t\nplain\t\npacked\t\npacked\t\nplain\t\n"})
	hadoop(s, "-file|lookup|code/map.sh|-cacheFile|lookup#old|lookup#renamed|-cacheArchive|a.zip|b.tgz#env|-input|in|-mapper|map.sh|-reducer|NONE").OK()
	expectEqual(t, s.Parts("out"), []string{"plain\t\nplain\t\npacked\t\npacked\t\nplain\t\n"})
	hadoop(s, "-archives|escaping.tar|-input|in").Exits(5, "../outside")
	hadoop(s, "-archives|broken.zip|-input|in").Exits(5, "cannot ship broken.zip")
	hadoop(s, "-files|lookup#../up|-input|in").Exits(1, "../up")
}

func TestHadoopCompressesOutput(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "b\na\n")
	for _, c := range []struct {
		codec, part string
		open        func(io.Reader) (io.ReadCloser, error)
	}{
		{"", "part-00000.deflate", zlib.NewReader},
		{"-D|mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec|", "part-00000.gz",
			func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	} {
		hadoop(s, c.codec+"-D|mapred.output.compress=true|-input|in|-mapper|cat").OK()
		stored := s.Read("out/" + c.part)
		reader, err := c.open(strings.NewReader(stored))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(reader)
		expectEqual(t, string(text), "a\t\nb\t\n")

		s.Write(c.part, stored+stored)
		hadoop(s, "-mapper|cat|-input|"+c.part).OK()
		expectEqual(t, s.Parts("out"), []string{"a\t\na\t\nb\t\nb\t\n"})
		s.Write(c.part, stored[:len(stored)-2])
		hadoop(s, "-mapper|cat|-input|"+c.part).Exits(1, "truncated")
	}
}

func TestHadoopExitCodes(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", numberedLines(50_000))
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
		hadoop(s, c.flags+"|-input|in").Exits(c.code, c.complaint)
		if slices.Contains(harness.ListDir(t, s.Dir), "out") {
			t.Fatalf("%s left an output", c.flags)
		}
	}
	s.Thresh("hadoop-streaming", "-input", "in").Exits(1, "required")
	s.Thresh("hadoop-streaming", "-input", "in", "-output", t.TempDir()).Exits(5, "already exists")
	if help := s.Thresh("hadoop-streaming", "-help").OK(); !strings.Contains(help, "numReduceTasks") {
		t.Errorf("help:\n%s", help)
	}
}

func TestHadoopIsInterrupted(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	watch := newProcessWatch(s)
	s.Write("in", "x")
	job := s.Start(s.Command(harness.Program(t, "cmd/thresh"), "hadoop-streaming", "-input", "in", "-output", "out", "-mapper", `sh -c "`+ignoresSignals+`"`))
	watch.await(watch.opened)
	job.Signal(syscall.SIGINT).Wait().Exits(6)
	watch.await(watch.ended)
}

func TestHadoopReplays(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "aa\nbb\ncc\ndd\nee\n")
	failed := hadoop(s, `-D|a=b|-input|in|-mapper|sh -c 'echo $a; ! grep dd'|--split-size=3`)
	failed.Exits(1, "bytes 7 to 10")
	replayed := replay(s, failed)
	replayed.Exits(1, "exited with status 1")
	expectEqual(t, replayed.Stdout, "b\ndd\n")
}

func TestCommonFlagsMayPrecedeHadoopStreaming(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "b\t2\na\t1\n")
	s.Thresh(strings.Fields("-q --workers 1 hadoop-streaming -D mapred.reduce.tasks=1 -input in -output out -mapper cat")...).OK()
	if got := s.Read("out/part-00000"); got != "a\t1\nb\t2\n" {
		t.Errorf("got %q", got)
	}
}
