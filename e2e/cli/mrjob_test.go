package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// TestHadoopStandInServesMrjob makes the calls that mrjob 0.7's Hadoop runner makes for a job of two steps, in its order,
// and reads the answers as it does.
func TestHadoopStandInServesMrjob(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("my input/a.txt", "b a\nb\n")
	s.Write("wrapper.sh", `exec "$@"`)
	s.Write("job.sh", `case $1$2 in 0mapper) tr ' ' '\n';; 0reducer) uniq -c;; 1mapper) awk '{ print $2 "\t" $1 }';; esac`)
	hadoop := func(arguments string) harness.Result {
		t.Helper()
		return s.Bash(`export HDFS_ROOT="$PWD/the hdfs" JOB=hdfs:///user/me/tmp/mrjob/job.1; "` + harness.RepoPath("examples/mrjob/hadoop") + `" ` + arguments)
	}
	hadoop("version").Prints("Hadoop 3.4.2\n")
	hadoop("fs -ls $JOB").Exits(1, "ls: `hdfs:///user/me/tmp/mrjob/job.1': No such file")
	const streaming = `jar none.jar -files $JOB/files/wd/job.sh#job.sh,$JOB/files/wd/wrapper.sh#wrapper.sh `
	const script = `/bin/sh -e wrapper.sh sh job.sh `
	for _, call := range []string{
		"fs -mkdir -p $JOB/files/wd",
		"fs -put job.sh $JOB/files/wd/job.sh",
		`fs -put "$PWD/wrapper.sh" $JOB/files/wd/wrapper.sh`,
		"fs -mkdir -p $JOB/files/",
		"fs -put 'my input' $JOB/files/input",
		streaming + "-input $JOB/files/input -output $JOB/step-output/0000 -mapper '" + script + "0 mapper' -reducer '" + script + "0 reducer'",
		streaming + "-D mapreduce.job.reduces=0 -input $JOB/step-output/0000 -output $JOB/output -mapper '" + script + "1 mapper'",
		"fs -copyToLocal $JOB/files/input/a.txt copy.txt",
	} {
		hadoop(call).OK()
	}
	var result string
	for _, listed := range regexp.MustCompile(`(?m)^-.* \d\d:\d\d (.*)$`).FindAllStringSubmatch(hadoop("fs -ls -R $JOB/'out*'").OK(), -1) {
		if !strings.Contains(listed[1], "/_") {
			result += hadoop("fs -cat " + listed[1]).OK()
		}
	}
	if result != "a\t1\nb\t2\n" || s.Read("copy.txt") != "b a\nb\n" {
		t.Errorf("the result is %q", result)
	}

	hadoop("fs -put 'my input' $JOB/files/input").Exits(1, "File exists")
	hadoop("fs -cat $JOB/files/input/a.txt $JOB/files/input/a.txt").Exits(1, "one path")
	for _, outside := range []string{"$JOB/'*'", "hdfs:///", "hdfs:////", "hdfs:///.", "hdfs:///../job.sh", "$PWD/job.sh", "$JOB/files/input/a.txt"} {
		hadoop("fs -rm -R -f -skipTrash " + outside).Exits(1)
	}
	hadoop("fs -rm -R -f -skipTrash $JOB").OK()
	s.ExpectNames("the hdfs/user/me/tmp/mrjob")
	s.ExpectNames("my input", "a.txt")
}
