package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/thresh/thresh/e2e/internal/harness"
)

const (
	awkWords = `awk '{for (i = 1; i <= NF; i++) print $i "\t1"}'`
	awkSums  = `awk -F '\t' '$1 "" != w {if (NR > 1) print w "\t" n; w = $1 ""; n = 0} {n += $2} END {if (NR) print w "\t" n}'`
)

// inShell runs a command line in the C locale, with the thresh command as $0.
func inShell(s *harness.Sandbox, line string) harness.Result {
	s.T.Helper()
	cmd := s.Command("sh", "-c", line, harness.Program(s.T, "cmd/thresh"))
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return s.Run(cmd)
}

// stream runs a job on the file "in", which it writes.
func stream(s *harness.Sandbox, input string, args ...string) harness.Result {
	s.T.Helper()
	s.Write("in", input)
	return s.Thresh(append([]string{"stream", "in"}, args...)...)
}

func expectEqual[T string | []string](t *testing.T, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%q", got), fmt.Sprintf("%q", want); g != w {
		t.Fatalf("got  %.600s (%d bytes)\nwant %.600s (%d bytes)", g, len(g), w, len(w))
	}
}

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %06d\n", i+1)
	}
	return text.String()
}

func TestStreamEqualsThePipeline(t *testing.T) {
	t.Parallel()
	examples := harness.RepoPath("examples/scripts")
	for _, job := range []struct{ program, mapper, reducer string }{
		{"python3", "python3 '" + examples + "/mapper.py'", "python3 '" + examples + "/reducer.py'"},
		{"awk", awkWords, awkSums},
		{"uniq", `tr ' ' '\n'`, "uniq -c"},
		{"tr", `tr ' ' '\t'`, "cat"}, // which shows the order of a key's values
	} {
		t.Run(job.program, func(t *testing.T) {
			t.Parallel()
			harness.SkipWithout(t, job.program, "sort")
			s := harness.NewSandbox(t)
			for i := range 3 {
				s.Write(fmt.Sprint("in/", i), harness.RandomText(uint64(i), 2000))
			}
			want := inShell(s, "cat in/* | "+job.mapper+" | sort -s -t '\t' -k1,1 | "+job.reducer).OK()
			common := []string{"stream", "in", "--reducers=2", "--split-size=50K"}
			s.Thresh(append(common, "--map", job.mapper, "--reduce", job.reducer)...).Prints(want)

			// The first reducer to start kills its worker, and with it the map output that it holds.
			killer := "if mkdir killed 2>/dev/null; then kill -9 $PPID; fi; " + job.reducer
			s.Thresh(append(common, "--workers=3", "--map", job.mapper, "--reduce", killer)...).Prints(want)
			harness.ListDir(t, s.Path("killed"))
		})
	}
}

func TestStreamCombines(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, "awk")
	s := harness.NewSandbox(t)
	input := harness.RandomText(1, 60_000) // more than the least memory can sort at once
	want := stream(s, input, "--map", awkWords, "--reduce", awkSums).OK()
	common := []string{"--memory=32MiB", "--split-size=1G", "--map", awkWords, "--combine", awkSums}
	// One task combines all, so nothing is left for the reducer to do.
	stream(s, input, append(common, "--reduce=cat")...).Prints(want)
	stream(s, input, append(common, "--reduce", awkSums, "--split-size=1M")...).Prints(want)
}

func TestStreamKeepsBytes(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const odd = `printf 'b\t\nb\n\n\377\376\tx\r\na\rz\t\000\n\tv\nb\t1\t2\nno newline'`
	stream(s, "x\n", "--map", odd).Prints("b\t\nb\n\n\xff\xfe\tx\r\na\rz\t\x00\n\tv\nb\t1\t2\nno newline\n")
	expectEqual(t, stream(s, "x\n", "--map", odd, "--reduce", "cat; printf end").OK(),
		"\n\tv\na\rz\t\x00\nb\t\nb\nb\t1\t2\nno newline\n\xff\xfe\tx\r\nend\n")

	long := strings.Repeat("\xc3", 1<<20)
	stream(s, "z\r\n"+long+"\na\rb", "--map=cat", "--reduce=cat").Prints("a\rb\nz\n" + long + "\n")
	stream(s, "z\r\n", "--map=cat", `--record-separator=\n`).Prints("z\r\n")
}

func TestStreamKeyAndPartitionFields(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	var input, want strings.Builder
	for i := range 400 {
		fmt.Fprintf(&input, "user%02d\t%d\t%d\n", i%20, 9-i/20/2, 999-i)
		user, nth := i/20, i%20
		fmt.Fprintf(&want, "user%02d\t%d\t%d\n", user, nth/2, 999-(user+20*(18-nth/2*2+nth%2)))
	}
	common := []string{"--map=cat", "--reduce=cat", "--key-fields=2", "--partition-fields=1", "--reducers=4"}
	stream(s, input.String(), common...).Prints(want.String())
	for _, flags := range [][]string{{"-o", "hashed"}, {"-o", "ranged", "--total-order"}} {
		stream(s, input.String(), append(common, flags...)...).OK()
		for user := range 20 { // all of a user's lines are in one part, in order
			lines := strings.Join(strings.SplitAfter(want.String(), "\n")[20*user:20*user+20], "")
			if !slices.ContainsFunc(s.Parts(flags[1]), func(part string) bool { return strings.Contains(part, lines) }) {
				t.Fatalf("%s: no part has\n%s", flags, lines)
			}
		}
	}
	expectEqual(t, strings.Join(s.Parts("ranged"), ""), want.String())
	if slices.Contains(s.Parts("ranged"), "") {
		t.Error("the ranges leave a part empty")
	}
}

func TestStreamRunsAMapperForEachFile(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("logs/a b", "1\n2\n")
	s.Write("logs/empty", "")
	s.Write("logs/z", "3")
	got := s.Thresh("stream", "logs", "--env", "SIGN=a = 'b'", "--map", `echo "$THRESH_INPUT_FILE $SIGN" $(cat)`).OK()
	expectEqual(t, got, "logs/a b a = 'b' 1 2\nlogs/empty a = 'b'\nlogs/z a = 'b' 3\n")
}

func TestStreamStartsNoNeedlessReducer(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	stream(s, "a\na\n", "--map=cat", "--reduce=echo $(cat) end", "--reducers=5").Prints("a a end\n")
	stream(s, "", "--map=cat", "--reduce=echo $(cat) end").Prints("end\n")
}

func TestStreamCountsOnce(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const mapper = `cat; { echo reporter:counter:g,n,5; echo 'reporter:counter:g,n,-2 '; echo reporter:status:busy
		echo reporter:counter:g,n,1,2; echo a remark; } >&2; ! mkdir failed-once 2>/dev/null`
	ended := stream(s, "x\n", "--map", mapper)
	ended.Exits(0, "g.n: 3\n", "1 retry", "mapper: a remark", "reporter:counter:g,n,1,2 (ignored")
	if expectEqual(t, ended.Stdout, "x\n"); strings.Contains(ended.Stderr, "busy") {
		t.Errorf("a status was taken for a remark:\n%s", ended.Stderr)
	}
}

func TestStreamShipsFilesToWorkersThatCannotSeeThem(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	big := numberedLines(200_000) // several pages
	s.Write("in.txt", "x\n")
	s.Write("tools/map.sh", "#!/bin/sh\ncat - data/deep/big; touch litter")
	s.Write("data/deep/big", big)
	thresh := harness.Program(t, "cmd/thresh")
	coordinator := s.Start(s.Command(thresh, "stream", "in.txt", "--listen=127.0.0.1:0", "--token-file=token",
		"--file=tools/map.sh", "--file=data/", "--map=./map.sh"))
	coordinator.AwaitStderr(harness.LoopbackAddress.String())
	addr := harness.LoopbackAddress.FindString(coordinator.Stderr())
	for _, name := range []string{"tools", "data"} {
		if err := os.RemoveAll(s.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	s.Thresh("worker", addr, "--token-file=token").OK()
	coordinator.Wait().Prints("x\n" + big)
	expectEqual(t, append(harness.ListDir(t, s.Dir), harness.ListDir(t, s.Tmp)...), []string{"in.txt", "token"})
}

func TestStreamResumesOnlyWithTheSameFiles(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	job := []string{"-o=out", "--resume", "--file=map.sh", "--env=HERE=" + s.Dir, "--map=sh map.sh", `--reduce=test -e "$HERE/mended" && cat`}
	const mapper = `cat; echo >> "$HERE/runs"`
	s.Write("map.sh", mapper)
	stream(s, "b\na\n", job...).Exits(1, "the reducer exited with status 1", "only map.sh")
	job = append([]string{"stream", "in"}, job...)
	s.Write("mended", "")
	s.Write("map.sh", mapper+" # changed")
	s.Thresh(job...).Exits(1, "cannot resume", "a file that they name")
	s.Write("map.sh", mapper)
	s.Thresh(job...).OK()
	expectEqual(t, append(s.Parts("out"), s.Read("runs")), []string{"a\nb\n", "\n"})
}

func TestStreamRefusesWrongFlags(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for complaint, args := range map[string][]string{
		"--map needs":        {"--reduce=cat"},
		"--reduce needs":     {"--map=cat", "--reduce="},
		"need --reduce":      {"--map=cat", "--combine=cat"},
		"raise --key-fields": {"--map=cat", "--reduce=cat", "--partition-fields=2"},
		"NAME=VALUE":         {"--map=cat", "--env=X"},
		"from 0 to 255":      {"--map=cat", "--ok-exit=0,256"},
		"both be shipped":    {"--map=cat", "--file=a/x", "--file=b/x"},
		"has no reducer":     {"--map=cat", "--replay=reducer:0:1"},
		"a failure printed":  {"--map=cat", "--replay=3"},
	} {
		stream(s, "x\n", args...).Exits(2, complaint)
	}
	stream(s, "x\n", "--map=cat", "--file=absent").Exits(1, "cannot ship absent: no such file")
}

// A script's pipes interrupt its task between records, which must not make a sample read on.
func TestASampleFeedsAMapperOnlyTheStartOfACompressedFile(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", strings.Repeat("1234567\n", 500_000))
	s.Bash("gzip in; thresh stream -q --replay sample:0:67108864 --reducers 3 --map 'wc -l | tr -d \" \"' --reduce cat in.gz").Prints("16385\n")
}
