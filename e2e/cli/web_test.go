package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// serveSandbox serves its files to those who have the token "hush": below /pinned/ with an ETag and ranges, and below /plain/
// with neither. It counts the requests for a range past the start.
func serveSandbox(s *harness.Sandbox) (url string, ranges *atomic.Int64) {
	ranges = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, name, _ := strings.Cut(r.URL.Path[1:], "/")
		if wanted := r.Header.Get("Range"); wanted != "" && !strings.HasPrefix(wanted, "bytes=0-") {
			ranges.Add(1)
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer hush":
			w.WriteHeader(http.StatusUnauthorized)
			return
		case kind == "moved":
			http.Redirect(w, r, "/pinned/"+name, http.StatusFound)
			return
		case kind == "pinned":
			w.Header().Set("ETag", `"1"`)
		default:
			r.Header.Del("Range")
		}
		http.ServeFile(w, r, s.Path(name))
	}))
	s.T.Cleanup(server.Close)
	return server.URL, ranges
}

func withToken(s *harness.Sandbox, args ...string) harness.Result {
	cmd := s.Command(harness.Program(s.T, "cmd/thresh"), args...)
	cmd.Env = append(cmd.Env, "THRESH_HTTP_TOKEN=hush", "THRESH_HTTP_TOKEN_HOST=127.0.0.1")
	return s.Run(cmd)
}

func TestInputFromTheWeb(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	url, ranges := serveSandbox(s)
	s.Write("in.txt", harness.RandomText(1, 5000))
	want := s.Thresh("sort", "in.txt").OK()
	withToken(s, "sort", url+"/plain/in.txt", "--split-size=10K", "--workers=2").Prints(want)
	if ranges.Load() > 0 {
		t.Error("a file without an ETag was cut")
	}
	result := withToken(s, "sort", url+"/moved/in.txt", "--split-size=10K", "--workers=2", "--verbose", "--report=r.json")
	if result.Prints(want); ranges.Load() < 5 || strings.Contains(result.Stderr+s.Read("r.json"), "hush") {
		t.Errorf("%d ranges were asked for, or the token shows", ranges.Load())
	}

	s.Write("t.tsv", "k\tv\na,b\t1\na,b\t2\n")
	s.Bash("gzip t.tsv; thresh select t.tsv.gz --to parquet -o p; mv p/part-* t.parquet").OK()
	for _, name := range []string{"/pinned/t.tsv.gz?x=[1]/a.json", "/plain/t.tsv.gz", "/pinned/t.parquet?download=true", "/plain/t.parquet"} {
		withToken(s, "group", "--by=k", "--count", "--to=csv", url+name).Prints("k,count\n\"a,b\",2\n")
	}

	if index := withToken(s, "index", url+"/pinned/in.txt?X-Amz-Signature=hush").OK(); strings.Contains(index, "hush") {
		t.Error("a signature is in the result")
	}
	withToken(s, "stream", "--map", `echo "$THRESH_HTTP_TOKEN."`, url+"/plain/t.tsv.gz").Prints(".\n")
	withToken(s, "hadoop-streaming", "-input", url+"/plain/t.tsv.gz?a=b/_c", "-output", "hadoop", "-mapper", "cat").OK()
	withToken(s, "sort", url+"/pinned/absent").Exits(1, url+"/pinned/absent", "404")
	s.Bash("tar -cf files.tar in.txt").OK()
	withToken(s, "hadoop-streaming", "-archives", url+"/plain/files.tar?sig=1#files", "-input", "in.txt", "-output", "unpacked", "-mapper", "cat files/in.txt -").OK()
	missing := withToken(s, "stream", "--file", url+"/plain/absent?token=hush", "--map", "cat", "in.txt")
	if missing.Exits(1, "cannot ship"); strings.Contains(missing.Stderr, "hush") {
		t.Errorf("a token shows in %s", missing.Stderr)
	}
	s.Thresh("sort", url+"/pinned/in.txt").Exits(1, "401", "THRESH_HTTP_TOKEN")
	s.Thresh("sort", "in.txt", "-o", url+"/out").Exits(2, "read, but not written")
	if result := s.Thresh("sort", strings.Replace(url, "//", "//me:hush@", 1)); result.Code == 0 || strings.Contains(result.Stderr, "hush") {
		t.Errorf("a password in a URL gave:\n%s", result.Stderr)
	}
}

func TestInputsFromAList(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	url, _ := serveSandbox(s)
	for _, name := range []string{"a", "b c", "d/e", "f"} {
		s.Write(name, name+"\n")
	}
	s.Write("list", "\ufeffb c\r\n\r\n d \r\n"+url+"/plain/f")
	withToken(s, "grep", ".", "-h", "a", "--inputs-from=list").Prints("a\nb c\nd/e\nf\n")
	withToken(s, "sort", "--inputs-from", url+"/pinned/list", "--workers=2").Prints("b c\nd/e\nf\n")
	s.Bash("echo a | thresh sort --inputs-from - --workers 2").Prints("a\n")

	s.Write("list", "a\n")
	s.Thresh("sort", "--inputs-from=list", "-o", "out").OK()
	s.Write("list", "f\n")
	s.Thresh("sort", "--inputs-from=list", "-o", "out", "--resume").Exits(1, "nothing to resume")
	s.Thresh("join", "--on=k", "--inputs-from=list").Exits(2, "RIGHT is missing")
	s.Thresh("sort", "--inputs-from=absent").Exits(1, "--inputs-from", "absent")
	for list, want := range map[string]string{"\n": "names no input", "a\x00f\x00": "a name on each line"} {
		s.Write("list", list)
		s.Thresh("sort", "--inputs-from=list").Exits(2, want)
	}
}

func TestWaitForAListCanBeStopped(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	if err := syscall.Mkfifo(s.Path("list"), 0o600); err != nil {
		t.Fatal(err)
	}
	job := s.Start(s.Command(harness.Program(t, "cmd/thresh"), "sort", "--inputs-from=list"))
	time.Sleep(time.Second) // a signal that comes before the job is ready for it ends the job too
	if code := job.Signal(syscall.SIGTERM).Wait().Code; code != 130 && job.Cmd.ProcessState.String() != "signal: terminated" {
		t.Errorf("it ended with %v", job.Cmd.ProcessState)
	}
}
