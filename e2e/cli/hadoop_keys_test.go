package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

func confXML(properties ...string) string {
	return "<configuration><property>" + strings.Join(properties, "</property><property>") + "</property></configuration>"
}

// The answers for -D and -conf are those of Hadoop 3.4.2's own parser.
func TestHadoopKeysOverruleEachOther(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "x")
	const newName, oldName = "<name>mapreduce.job.name</name><value>new</value>", "<name>mapred.job.name</name><value>old</value>"
	s.Write("new.xml", confXML(newName))
	s.Write("old.xml", confXML(oldName))
	s.Write("both.xml", confXML(newName, oldName))
	s.Write("final.xml", confXML(newName+"<final>true</final>"))
	s.Write("empty.xml", confXML("<name>mapreduce.job.name</name><value></value>"))
	s.Write("short.xml", `<configuration><property name="mapred.job.name" value="short" final="true"/></configuration>`)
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
		hadoop(s, flags+"|-input|in|-mapper|printenv mapreduce_job_name mapred_job_name").OK()
		if got := s.Read("out/part-00000"); got != want+"\t\n"+want+"\t\n" {
			t.Errorf("%s: got %q, want %s", flags, got, want)
		}
	}
	hadoop(s, "-D|mapreduce.job.reduces=2|-D|mapred.reduce.tasks=3|-input|in").Exits(0, "mapred.reduce.tasks=3 has no effect")
	if parts := s.Parts("out"); len(parts) != 2 {
		t.Errorf("%d parts, want 2", len(parts))
	}
	hadoop(s, "-input|in|-additionalconfspec|absent.xml").Exits(0, "warning: -additionalconfspec", "absent.xml")
}

func TestHadoopRefusesAWorkerThatReadsOtherKeys(t *testing.T) {
	t.Parallel()
	s, thresh := harness.NewSandbox(t), harness.Program(t, "cmd/thresh")
	s.Write("in", "x")
	s.Write("a.xml", confXML("<name>a</name><value>1</value>"))
	job := s.Start(s.Command(thresh, strings.Fields("hadoop-streaming -input in -output out -additionalconfspec a.xml --listen=127.0.0.1:0 --token-file=token")...))
	job.AwaitStderr(`waiting for workers at \S+\n`)
	worker := []string{"worker", harness.LoopbackAddress.FindString(job.Stderr()), "--token-file=token"}
	s.Bash("mv a.xml hidden.xml").OK()
	s.Thresh(worker...).Exits(1, "refused")
	s.Bash("mv hidden.xml a.xml").OK()
	s.Thresh(worker...).OK()
	job.Wait().OK()
}

func TestHadoopResumesOnlyWithTheSameAdditionalConf(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "x")
	job := strings.Fields("hadoop-streaming -input in -output out -reducer false -additionalconfspec a.xml --max-attempts=1 --resume")
	s.Write("a.xml", confXML("<name>a</name><value>1</value>"))
	s.Thresh(job...).Exits(1, "the reducer exited")
	s.Write("a.xml", confXML("<name>a</name><value>2</value>"))
	s.Thresh(job...).Exits(1, "cannot resume")
}

func TestHadoopKeysSetVariables(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "x")
	s.Write("show", `cat; printf '%s [%s/%s]\n' "$1" "$A" "$B"`)
	const job = "|-input|in|-mapper|sh show 1|-combiner|sh show 2|-reducer|sh show 3"
	for flags, want := range map[string][2]string{
		"-D|mapred.map.child.env=A=m,B=x y|-D|mapred.reduce.child.env=A=r": {"m/x y", "r/"},
		"-D|mapred.child.env=A=both,B=both|-D|mapreduce.reduce.env=B=r":    {"both/both", "/r"},
		"-D|mapreduce.map.env=A=1,A=2,B=no|-D|mapreduce.map.env.B=x,y":     {"1:2/x,y", "/"},
		"-D|mapreduce.reduce.env=A=$TMPDIR$UNSET,B=${A}:{{A}}":             {"/", s.Tmp + "/" + s.Tmp + ":" + s.Tmp},
		"-D|mapred.child.env=A=no,B=no|-D|A=key|-cmdenv|C=1 word B=flag":   {"key/flag", "key/flag"},
	} {
		hadoop(s, flags+job).OK()
		expectEqual(t, s.Read("out/part-00000"), "1 ["+want[0]+"]\t\n2 ["+want[0]+"]\t\nx\t\n3 ["+want[1]+"]\t\n")
	}

	// A shipped folder's programs come before the worker's.
	s.Write("env/bin/cat", "#!/bin/sh\necho shipped\n")
	if err := os.Chmod(s.Path("env/bin/cat"), 0o755); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]string{
		"-files|env#e|-D|mapreduce.map.env=PATH=$PWD/e/bin:$PATH": "shipped\t\n",
		"-files|env#e|-D|mapreduce.map.env=PATH=absent:e/bin":     "shipped\t\n",
		"-D|mapreduce.map.env=PATH=env/bin":                       "shipped\t\n",
		"-cmdenv|PATH=env/bin":                                    "x\t\n",
	} {
		hadoop(s, flags+"|-input|in|-mapper|cat").OK()
		expectEqual(t, s.Read("out/part-00000"), want)
	}
}

func TestHadoopWarnsOfWhatItIgnores(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "x")
	s.Write("site.xml", `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="more.xml"/></configuration>`)
	for flags, warning := range map[string]string{
		"-D|mapred.input.dir=more":  "inputdir=more has no effect",
		"-D|tmpfiles=lookup":        "use -files",
		"-D|a=1|-D|b=${a}":          "${a} is not expanded",
		"-D|b=/home/${user.name}":   "${user.name} is not expanded",
		"-conf|site.xml":            "<include>",
		"-mapper|false|-mapper|cat": `the first, "false", would in Hadoop`,
		"-D|mapred.input.format.class=KeyValueTextInputFormat": "only by -inputformat",
	} {
		hadoop(s, flags+"|-input|in").Exits(0, "warning", warning)
	}
	const harmless = "-D|b=${HOME}|-D|mapreduce.job.reduces=1|-D|mapred.reduce.tasks=1|-mapper|cat|-mapper|cat|-input|in|-input|./in"
	if ended := hadoop(s, harmless); ended.Code != 0 || strings.Contains(ended.Stderr, "warning") {
		t.Errorf("exit code %d:\n%s", ended.Code, ended.Stderr)
	}
}
