//go:build services

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/thresh/thresh/internal/testenv/minio"
)

// s3Place is a place whose commands reach a MinIO server of their own.
type s3Place struct {
	*place
	*minio.Server
	t *testing.T
}

func newS3Place(t *testing.T) s3Place {
	t.Parallel() // some tests spend most of their time waiting
	return s3Place{newPlace(t), minio.Start(t), t}
}

func (p s3Place) commandWith(env []string, args ...string) *exec.Cmd {
	cmd := p.command(program(p.t, "cmd/thresh"), args...)
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func (p s3Place) thresh(args ...string) outcome { return p.run(p.commandWith(p.Env(), args...)) }

// through runs thresh by way of a proxy.
func (p s3Place) through(choose func(*http.Request) minio.Fault, args ...string) outcome {
	return p.run(p.commandWith(p.Proxy(p.t, choose).Env(), args...))
}

// expectParts requires the prefix "out" to hold these parts, their manifest, and nothing else.
func (p s3Place) expectParts(parts []string) {
	p.t.Helper()
	const prefix = "out"
	want := []string{prefix + "/_SUCCESS"}
	for i := range parts {
		want = append(want, fmt.Sprintf("%s/part-%05d", prefix, i))
	}
	if got := p.Keys(prefix + "/"); !slices.Equal(got, want) {
		p.t.Fatalf("found %q, want %q", got, want)
	}
	var got strings.Builder
	for _, key := range want[1:] {
		got.Write(p.Get(key))
	}
	if got.String() != strings.Join(parts, "") {
		p.t.Fatalf("%s differs from the local result", prefix)
	}
	p.thresh("verify", minio.URL(prefix)).ok()
}

// sortedLocally puts a text in the bucket, and returns the parts of a sort that never touches the bucket.
func (p s3Place) sortedLocally(key, text string, reducers int) []string {
	p.t.Helper()
	p.Put(key, []byte(text))
	p.write(key, text)
	p.place.thresh("sort", key, "-o", "local", "--overwrite", "--reducers", fmt.Sprint(reducers)).ok()
	p.expectSorted("local", text)
	return p.parts("local")
}

func isCopyTo(r *http.Request, key string) bool {
	return r.Header.Get("X-Amz-Copy-Source") != "" && r.URL.Path == "/"+minio.Bucket+"/"+key
}

func TestS3SortEqualsLocal(t *testing.T) {
	p := newS3Place(t)
	want := p.sortedLocally("in/text", prose(1, 600_000), 2)
	var uploadParts, mapOutputs atomic.Int64
	count := func(r *http.Request) minio.Fault {
		if r.URL.Query().Has("partNumber") {
			uploadParts.Add(1)
		}
		if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/"+minio.Bucket+"/shuffle/") {
			mapOutputs.Add(1)
		}
		return minio.None
	}
	for _, crew := range []string{"--slots=2", "--workers=2"} {
		p.through(count, "sort", minio.URL("in"), "-o", minio.URL("out"), "--shuffle", minio.URL("shuffle"), crew,
			"--overwrite", "--reducers", "2", "--split-size", "4MiB", "--memory", "32MiB").ok()
		p.expectParts(want)
		if uploadParts.Swap(0) == 0 || mapOutputs.Swap(0) == 0 {
			t.Errorf("%s: the job made no multipart upload, or did not shuffle through the bucket", crew)
		}
		if keys, files := p.Keys("shuffle"), names(t, p.tmp); keys != nil || files != nil {
			t.Errorf("%s: left %q and %q", crew, keys, files)
		}
	}
}

func TestS3ManyObjects(t *testing.T) {
	p := newS3Place(t)
	texts := make([]string, 2500)
	var puts sync.WaitGroup
	for first := range 4 {
		puts.Go(func() {
			for i := first; i < len(texts); i += 4 {
				texts[i] = prose(uint64(i), 3)
				p.Put(fmt.Sprintf("logs/%04d", i), []byte(texts[i]))
			}
		})
	}
	puts.Wait()
	p.Put("logs/", nil)
	p.Put("logs-old/0000", []byte("not an input\n"))
	text := strings.Join(texts, "")

	p.thresh("sort", minio.URL("logs"), "-o", minio.URL("out"), "--shuffle", minio.URL("shuffle"), "--reducers", "3").ok()
	p.expectParts(p.sortedLocally("all", text, 3))
	if p.thresh("grep", "", minio.URL("logs/1[0-1]*")).ok() != strings.Join(texts[1000:1200], "") {
		t.Error("a glob did not give its objects in order")
	}
}

func TestS3ObjectReplacedDuringTheJob(t *testing.T) {
	p := newS3Place(t)
	text := prose(1, 20_000)
	p.Put("in/text", []byte(text))
	var reads atomic.Int64
	p.through(func(r *http.Request) minio.Fault {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/in/text") && reads.Add(1) == 4 {
			p.Put("in/text", []byte(strings.ToUpper(text)))
		}
		return minio.None
	}, "sort", minio.URL("in"), "-o", minio.URL("out"), "--split-size", "64KiB").fails(1, minio.URL("in/text"), "changed")
	p.thresh("verify", minio.URL("out")).fails(1, "no _SUCCESS")
	if parts := p.Keys("out/part-"); parts != nil {
		t.Errorf("left %q", parts)
	}
}

func TestS3UnreliableServer(t *testing.T) {
	p := newS3Place(t)
	want := p.sortedLocally("in/text", prose(1, 50_000), 4)
	proxy := p.Proxy(t, minio.Flaky(1, 6))
	for _, crew := range []string{"--slots=4", "--workers=2"} {
		// With one attempt a task, it is the storage that must get over each fault.
		p.run(p.commandWith(proxy.Env(), "sort", minio.URL("in"), "-o", minio.URL("out"), "--shuffle", minio.URL("shuffle"),
			crew, "--overwrite", "--reducers", "4", "--split-size", "256KiB", "--max-attempts", "1")).ok()
		p.expectParts(want)
	}
	for _, fault := range []minio.Fault{minio.SlowDown, minio.CutBefore, minio.CutAfter, minio.CutBody} {
		if proxy.Injected(fault) == 0 {
			t.Errorf("fault %d never came up", fault)
		}
	}
}

func TestS3OverwriteAndVerify(t *testing.T) {
	p := newS3Place(t)
	first, second := p.sortedLocally("first", prose(1, 2000), 4), p.sortedLocally("second", prose(2, 2000), 2)
	out := minio.URL("out")
	p.thresh("sort", minio.URL("first"), "-o", out, "--reducers", "4").ok()
	again := []string{"sort", minio.URL("second"), "-o", out, "--reducers", "2", "--overwrite"}
	p.thresh(again[:len(again)-1]...).fails(1, "already exists", "--overwrite")
	p.thresh("sort", out, "-o", out+"/inner").fails(1, "inside the input")
	p.expectParts(first)

	var denied atomic.Bool
	p.through(func(r *http.Request) minio.Fault {
		if isCopyTo(r, "out/part-00001") && !denied.Swap(true) {
			return minio.Deny
		}
		return minio.None
	}, again...).fails(1, "out/part-00001", "AccessDenied")
	if p.thresh("grep", "", out).ok() != strings.Join(first, "") {
		t.Fatal("a failed commit did not put the earlier output back")
	}
	p.thresh("verify", out).ok()

	p.thresh(again...).ok()
	p.expectParts(second)

	p.Put("out/part-00000", []byte(strings.ToUpper(second[0])))
	p.Delete("out/part-00001")
	p.Put("out/part-00005", []byte("extra\n"))
	p.thresh("verify", out).fails(1, out+"/part-00000: damaged", out+"/part-00001: missing", out+"/part-00005: extra")
	p.thresh(again...).fails(1, "part-00005")
}

func TestS3ResumeAfterKillInTheCommit(t *testing.T) {
	p := newS3Place(t)
	p.sortedLocally("first", prose(1, 2000), 4)
	want := p.sortedLocally("second", prose(2, 20_000), 3)
	out := minio.URL("out")
	p.thresh("sort", minio.URL("first"), "-o", out, "--reducers", "4").ok()
	args := []string{"sort", minio.URL("second"), "-o", out, "--shuffle", minio.URL("shuffle"), "--reducers", "3", "--overwrite"}

	reached, killed := make(chan struct{}), make(chan struct{})
	cmd := p.commandWith(p.Proxy(t, func(r *http.Request) minio.Fault {
		if !isCopyTo(r, "out/part-00001") {
			return minio.None
		}
		close(reached)
		<-killed
		return minio.CutBefore
	}).Env(), args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // fails if the job has ended, which the select below reports
		close(killed)
	})
	defer kill()
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		t.Fatal("the job ended before its commit:", err)
	case <-reached:
	}
	p.thresh(args...).fails(1, "in use by another job")
	kill()
	<-ended

	p.thresh("verify", out).fails(1, "no _SUCCESS")
	refused := p.thresh("sort", out)
	if refused.fails(1, "has not finished", "--resume"); strings.Contains(refused.stderr, "_thresh") {
		t.Errorf("the message points at the only whole copy: %s", refused.stderr)
	}
	var inputReads atomic.Int64
	p.through(func(r *http.Request) minio.Fault {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/second") {
			inputReads.Add(1)
		}
		return minio.None
	}, append(args, "--resume")...).ok()
	p.expectParts(want)
	if keys, files := p.Keys("shuffle"), names(t, p.tmp); inputReads.Load() > 0 || keys != nil || files != nil {
		t.Errorf("the resumed job read its input %d times, and left %q and %q", inputReads.Load(), keys, files)
	}
}

func TestS3JobThatLostItsLeaseKeepsItsJournal(t *testing.T) {
	p := newS3Place(t)
	p.write("in.txt", "a\n")
	args := []string{"stream", "--map", "touch started; until [ -e released ]; do sleep 0.05; done", "in.txt", "-o", minio.URL("out")}
	first := p.start(p.commandWith(p.Env(), args...))
	p.await("the mapper", func() bool { return slices.Contains(names(t, p.dir), "started") })
	first.signal(syscall.SIGSTOP)
	p.Delete("out/_thresh/lock") // as good as its running out
	p.write("released", "")
	second := p.thresh(args...)
	first.signal(os.Kill).wait()
	second.fails(1, "journal", "in use by another job")
}

func TestS3AnothersObjectIsNotTakenForALock(t *testing.T) {
	p := newS3Place(t)
	p.write("in.txt", "a\n")
	p.Put("out/_thresh/lock", []byte("mine"))
	p.thresh("sort", "in.txt", "-o", minio.URL("out")).fails(1, "lock is in the way")
	if got := string(p.Get("out/_thresh/lock")); got != "mine" {
		t.Errorf("the object holds %q", got)
	}
}

func TestS3SettingsAreUnreadWithoutABucket(t *testing.T) {
	p := newS3Place(t)
	p.write("in.txt", "b\na\n")
	env := append(p.Env(), "AWS_PROFILE=absent")
	p.run(p.commandWith(env, "sort", minio.URL("in.txt"))).fails(1, "AWS settings", "absent")
	p.run(p.commandWith(env, "sort", "in.txt", "-o", "out", "--workers", "2")).ok()
	p.expectSorted("out", "b\na\n")
}
