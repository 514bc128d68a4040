package e2e

import (
	"os"
	"strings"
	"testing"
)

func confXML(properties ...string) string {
	return "<configuration><property>" + strings.Join(properties, "</property><property>") + "</property></configuration>"
}

// The answers for -D and -conf are those of Hadoop 3.4.2's own parser.
func TestHadoopKeysOverruleEachOther(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "x")
	const newName, oldName = "<name>mapreduce.job.name</name><value>new</value>", "<name>mapred.job.name</name><value>old</value>"
	p.write("new.xml", confXML(newName))
	p.write("old.xml", confXML(oldName))
	p.write("both.xml", confXML(newName, oldName))
	p.write("final.xml", confXML(newName+"<final>true</final>"))
	p.write("empty.xml", confXML("<name>mapreduce.job.name</name><value></value>"))
	p.write("short.xml", `<configuration><property name="mapred.job.name" value="short" final="true"/></configuration>`)
	for flags, want := range map[string]string{
		"-D|mapreduce.job.name=new|-D|mapred.job.name=old":       "new",
		"-D|mapred.job.name=old|-D|mapreduce.job.name=new":       "new",
		"-D|mapreduce.job.name=new|-jobconf|mapred.job.name=old": "new",
		"-D|mapred.job.name=first|-D|mapred.job.name=last":       "last",
		"-D|mapred.job.name=old|-conf|final.xml":                 "old",
		"-conf|both.xml":                                         "old",
		"-conf|final.xml|-conf|old.xml":                          "new",
		"-conf|old.xml|-conf|empty.xml":                          "old",
		"-conf|short.xml|-conf|new.xml":                          "short",
		"-conf|new.xml|-additionalconfspec|old.xml|--workers=1":  "old",
		"-D|mapred.job.name=old|-additionalconfspec|new.xml":     "old",
	} {
		p.hadoop(flags + "|-input|in|-mapper|printenv mapreduce_job_name mapred_job_name").ok()
		if got := p.read("out/part-00000"); got != want+"\t\n"+want+"\t\n" {
			t.Errorf("%s: got %q, want %s", flags, got, want)
		}
	}
	p.hadoop("-D|mapreduce.job.reduces=2|-D|mapred.reduce.tasks=3|-input|in").fails(0, "mapred.reduce.tasks=3 has no effect")
	if parts := p.parts("out"); len(parts) != 2 {
		t.Errorf("%d parts, want 2", len(parts))
	}
	p.hadoop("-input|in|-additionalconfspec|absent.xml").fails(0, "warning: -additionalconfspec", "absent.xml")
}

func TestHadoopRefusesAWorkerThatReadsOtherKeys(t *testing.T) {
	t.Parallel()
	p, thresh := newPlace(t), program(t, "cmd/thresh")
	p.write("in", "x")
	p.write("a.xml", confXML("<name>a</name><value>1</value>"))
	job := p.start(p.command(thresh, strings.Fields("hadoop-streaming -input in -output out -additionalconfspec a.xml --listen=127.0.0.1:0 --token-file=token")...))
	job.awaitSaying(`waiting for workers at \S+\n`)
	worker := []string{"worker", loopbackAddress.FindString(job.stderr.String()), "--token-file=token"}
	p.bash("mv a.xml hidden.xml").ok()
	p.thresh(worker...).fails(1, "refused")
	p.bash("mv hidden.xml a.xml").ok()
	p.thresh(worker...).ok()
	job.wait().ok()
}

func TestHadoopResumesOnlyWithTheSameAdditionalConf(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "x")
	job := strings.Fields("hadoop-streaming -input in -output out -reducer false -additionalconfspec a.xml --max-attempts=1 --resume")
	p.write("a.xml", confXML("<name>a</name><value>1</value>"))
	p.thresh(job...).fails(1, "the reducer exited")
	p.write("a.xml", confXML("<name>a</name><value>2</value>"))
	p.thresh(job...).fails(1, "cannot resume")
}

func TestHadoopKeysSetVariables(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "x")
	p.write("show", `cat; printf '%s [%s/%s]\n' "$1" "$A" "$B"`)
	const job = "|-input|in|-mapper|sh show 1|-combiner|sh show 2|-reducer|sh show 3"
	for flags, want := range map[string][2]string{
		"-D|mapred.map.child.env=A=m,B=x y|-D|mapred.reduce.child.env=A=r": {"m/x y", "r/"},
		"-D|mapred.child.env=A=both,B=both|-D|mapreduce.reduce.env=B=r":    {"both/both", "/r"},
		"-D|mapreduce.map.env=A=1,A=2,B=no|-D|mapreduce.map.env.B=x,y":     {"1:2/x,y", "/"},
		"-D|mapreduce.reduce.env=A=$TMPDIR$UNSET,B=${A}:{{A}}":             {"/", p.tmp + "/" + p.tmp + ":" + p.tmp},
		"-D|mapred.child.env=A=no,B=no|-D|A=key|-cmdenv|C=1 word B=flag":   {"key/flag", "key/flag"},
	} {
		p.hadoop(flags + job).ok()
		wantScriptOutput(t, p.read("out/part-00000"), "1 ["+want[0]+"]\t\n2 ["+want[0]+"]\t\nx\t\n3 ["+want[1]+"]\t\n")
	}

	// A shipped folder's programs come before the worker's.
	p.write("env/bin/cat", "#!/bin/sh\necho shipped\n")
	if err := os.Chmod(p.path("env/bin/cat"), 0o755); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]string{
		"-files|env#e|-D|mapreduce.map.env=PATH=$PWD/e/bin:$PATH": "shipped\t\n",
		"-files|env#e|-D|mapreduce.map.env=PATH=absent:e/bin":     "shipped\t\n",
		"-D|mapreduce.map.env=PATH=env/bin":                       "shipped\t\n",
		"-cmdenv|PATH=env/bin":                                    "x\t\n",
	} {
		p.hadoop(flags + "|-input|in|-mapper|cat").ok()
		wantScriptOutput(t, p.read("out/part-00000"), want)
	}
}

func TestHadoopWarnsOfWhatItPassesOver(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("in", "x")
	p.write("site.xml", `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="more.xml"/></configuration>`)
	for flags, warning := range map[string]string{
		"-D|mapred.input.dir=more":  "inputdir=more has no effect",
		"-D|tmpfiles=lookup":        "use -files",
		"-D|a=1|-D|b=${a}":          "${a} is not expanded",
		"-D|b=/home/${user.name}":   "${user.name} is not expanded",
		"-conf|site.xml":            "<include>",
		"-mapper|false|-mapper|cat": `the first, "false", would in Hadoop`,
		"-D|mapred.input.format.class=KeyValueTextInputFormat": "only by -inputformat",
	} {
		p.hadoop(flags+"|-input|in").fails(0, "warning", warning)
	}
	const harmless = "-D|b=${HOME}|-D|mapreduce.job.reduces=1|-D|mapred.reduce.tasks=1|-mapper|cat|-mapper|cat|-input|in|-input|./in"
	if ended := p.hadoop(harmless); ended.code != 0 || strings.Contains(ended.stderr, "warning") {
		t.Errorf("exit code %d:\n%s", ended.code, ended.stderr)
	}
}
