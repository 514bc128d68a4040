package httpstore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/remote"
)

func connect(t *testing.T) (*store, *strings.Builder) {
	t.Helper()
	var log strings.Builder
	reader, err := New(slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return reader.(*store), &log
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/file"
}

// site is a server of one file, with the habits that real ones have.
type site struct {
	content, etag, modified string
	noRanges, chunked       bool
	longestRange            int // it sends no more at a time
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.etag != "" {
		w.Header().Set("ETag", s.etag)
	}
	if s.modified != "" {
		w.Header().Set("Last-Modified", s.modified)
	}
	var first, last int
	if n, _ := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); s.longestRange > 0 && n > 0 && (n == 1 || last-first >= s.longestRange) {
		r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, first+s.longestRange-1))
	}
	switch {
	case s.chunked:
		_ = http.NewResponseController(w).Flush()
		fallthrough
	case s.noRanges:
		_, _ = io.WriteString(w, s.content)
	default:
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(s.content))
	}
}

// changing serves whichever site it holds.
func changing(t *testing.T) (url string, current *atomic.Pointer[site]) {
	current = new(atomic.Pointer[site])
	return serve(t, func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }), current
}

func read(ctx context.Context, s *store, file plan.File, offset, length int64) (string, error) {
	body, err := s.Open(ctx, file, offset, length)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func TestAnyRangeOfAnySite(t *testing.T) {
	s, _ := connect(t)
	url, current := changing(t)
	rapid.Check(t, func(t *rapid.T) {
		site := site{
			content: "0123456789"[:rapid.IntRange(0, 10).Draw(t, "size")], etag: rapid.SampledFrom([]string{"", `"a"`, `W/"a"`, "bare"}).Draw(t, "etag"),
			noRanges: rapid.Bool().Draw(t, "no ranges"), chunked: rapid.Bool().Draw(t, "chunked"),
		}
		isStrong := site.etag == `"a"` || site.etag == "bare"
		if isStrong && rapid.Bool().Draw(t, "short ranges") {
			site.longestRange = 6
		}
		current.Store(&site)
		file, err := s.Stat(t.Context(), url)
		if err != nil || file.Size != int64(len(site.content)) || file.Size > 0 && file.HasRanges() != (isStrong && !site.noRanges && !site.chunked) {
			t.Fatalf("got %+v, %v", file, err)
		}
		offset, length := rapid.IntRange(0, 12).Draw(t, "offset"), rapid.IntRange(storage.ToEnd, 12).Draw(t, "length")
		want := site.content[min(offset, len(site.content)):]
		if length != storage.ToEnd {
			want = want[:min(length, len(want))]
		}
		if got, err := read(t.Context(), s, file, int64(offset), int64(length)); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestAChangeIsNoticed(t *testing.T) {
	s, _ := connect(t)
	url, current := changing(t)
	for _, versions := range [][2]site{
		{{content: "first", etag: `"a"`}, {content: "other", etag: `"b"`}},
		{{content: "first", etag: `"a"`}, {content: "f", etag: `"b"`}},
		{{content: "first", etag: `"a"`, noRanges: true}, {content: "other", etag: `"b"`, noRanges: true}},
		{{content: "first", etag: `W/"a"`}, {content: "other", etag: `W/"b"`}},
		{{content: "first", modified: "Sat, 01 Jan 2000 00:00:00 GMT"}, {content: "other", modified: "Sat, 01 Jan 2000 00:00:01 GMT"}},
		{{content: "first"}, {content: "longer"}},
		{{content: "first", chunked: true}, {content: "longer", chunked: true}},
	} {
		current.Store(&versions[0])
		file, err := s.Stat(t.Context(), url)
		current.Store(&versions[1])
		if got, readErr := read(t.Context(), s, file, 0, storage.ToEnd); err != nil || !errors.Is(readErr, storage.ErrChanged) {
			t.Errorf("%+v: got %q, %v, %v", versions, got, err, readErr)
		}
	}
	current.Store(&site{content: "nothing to go by"})
	first, _ := s.Stat(t.Context(), url)
	if second, _ := s.Stat(t.Context(), url); first.Matches(second) {
		t.Error("a job could be resumed on a file that may have changed")
	}
}

func TestAShortBodyIsCompletedOrAnError(t *testing.T) {
	s, _ := connect(t)
	const content = "0123456789"
	for _, etag := range []string{`"a"`, ""} {
		for _, declared := range []string{"Content-Length: 10\r\n", ""} {
			var requests atomic.Int64
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) != 2 {
					site{content: content, etag: etag}.ServeHTTP(w, r)
					return
				}
				conn, _, _ := http.NewResponseController(w).Hijack()
				fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\nETag: %s\r\n%s\r\n0123", etag, declared)
				conn.Close()
			})
			file, _ := s.Stat(t.Context(), url)
			got, err := read(t.Context(), s, file, 0, storage.ToEnd)
			if etag != "" && (got != content || err != nil) || etag == "" && !strings.Contains(fmt.Sprint(err), "broke off after 4 bytes") {
				t.Errorf("with ETag %s and %q: got %q, %v", etag, declared, got, err)
			}
		}
	}
}

// answers has a store meet the given statuses, each with a header, and then a file. It takes no time in a bubble.
type answers []string

func (a *answers) RoundTrip(request *http.Request) (*http.Response, error) {
	next := "200\r\nContent-Length: 0"
	if len(*a) > 0 {
		next, *a = (*a)[0], (*a)[1:]
	}
	return http.ReadResponse(bufio.NewReader(strings.NewReader("HTTP/1.1 "+next+"\r\n\r\n")), request)
}

func TestRetries(t *testing.T) {
	for _, test := range []struct {
		answers       answers
		atLeast       time.Duration
		warning, fail string
	}{
		{answers: answers{"500", "408"}},
		{answers: answers{"429\r\nRetry-After: 90"}, atLeast: 90 * time.Second, warning: "HTTP 429"},
		{answers: answers{"503\r\nRetry-After: Sat, 01 Jan 2000 00:01:00 GMT"}, atLeast: time.Minute, warning: "HTTP 503"},
		{answers: answers{"429\r\nRetry-After: 3600"}, fail: "come back in 1h0m0s"},
		{answers: slices.Repeat(answers{"502"}, remote.MaxAttempts), warning: "requests to host fail", fail: "HTTP 502"},
		{answers: answers{"302\r\nLocation: http://%zz/?secret"}, fail: "not a URL"},
		{answers: answers{"200", "200"}, warning: "does not say where the file ends"},
		{answers: answers{"404"}, fail: "does not exist"},
		{answers: answers{"401"}, fail: HostVariable + "=host"},
		{answers: answers{"200\r\nContent-Encoding: br"}, fail: "compressed with br"},
		{answers: slices.Repeat(answers{"302\r\nLocation: /again?secret"}, 10), fail: "10 redirects"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, log := connect(t)
			s.client.Transport = &test.answers
			started := time.Now()
			_, err := s.Stat(t.Context(), "http://host/file?X-Amz-Signature=secret")
			if (err != nil) != (test.fail != "") || !strings.Contains(fmt.Sprint(err), test.fail) || strings.Contains(fmt.Sprint(err), "secret") ||
				time.Since(started) < test.atLeast || (log.Len() > 0) != (test.warning != "") || !strings.Contains(log.String(), test.warning) {
				t.Errorf("%+v: %v after %s, and logged %q", test, err, time.Since(started), log)
			}
		})
	}
}

func TestTokenGoesOnlyToItsHost(t *testing.T) {
	var seen []string
	note := func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.Header.Get("Authorization")+r.Header.Get("Referer"))
		if next := r.FormValue("to"); next != "" {
			http.Redirect(w, r, next, http.StatusFound)
		}
	}
	secure := httptest.NewTLSServer(http.HandlerFunc(note))
	defer secure.Close()
	own, other := serve(t, note), serve(t, note)
	t.Setenv(TokenVariable, "hush\n")
	if _, err := New(nil); !strings.Contains(fmt.Sprint(err), HostVariable) {
		t.Errorf("without a host: %v", err)
	}
	for _, test := range []struct{ host, url, want string }{
		{strings.Split(own, "/")[2], own + "?to=" + other, "Bearer hush,"},
		{strings.Split(own, "/")[2], other + "?to=" + own, ",Bearer hush"},
		{"127.0.0.1", secure.URL + "?to=" + own, "Bearer hush,"}, // never down from https
		{"27.0.0.1", own, ""},
	} {
		t.Setenv(HostVariable, test.host)
		s, _ := connect(t)
		s.client.Transport.(bearer).next.(*http.Transport).TLSClientConfig = secure.Client().Transport.(*http.Transport).TLSClientConfig
		seen = nil
		if _, err := s.Stat(t.Context(), test.url); err != nil || strings.Join(seen, ",") != test.want {
			t.Errorf("%+v: %v, and the servers saw %q", test, err, seen)
		}
	}
}

func TestFarOffsetNeedsRanges(t *testing.T) {
	s, _ := connect(t)
	file, _ := s.Stat(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000000000") }))
	if _, err := read(t.Context(), s, file, file.Size-8, 8); !strings.Contains(fmt.Sprint(err), "sends no ranges") {
		t.Errorf("got %v", err)
	}
}

func FuzzResponse(f *testing.F) {
	f.Add("HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 2-4/9\r\nETag: \"a\"\r\nContent-Length: 3\r\n\r\nabc")
	f.Add("HTTP/1.1 416 No\r\nContent-Range: bytes */0\r\nContent-Encoding: gzip\r\n\r\n")
	f.Add("HTTP/1.1 200 OK\r\nContent-Range: bytes 5-9/10\r\n\r\n")
	f.Add("HTTP/1.1 206 Partial Content\r\nContent-Range: bytes -5-9/-10\r\n\r\n")
	f.Add("HTTP/1.0 200 OK\r\nETag: W/a\r\n\r\nabc")
	f.Fuzz(func(t *testing.T, text string) {
		response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(text)), httptest.NewRequest(http.MethodGet, "/a.gz", nil))
		if err != nil {
			return
		}
		defer response.Body.Close()
		if got, err := parse(response); err == nil && (got.start < 0 || got.size < unknown || got.start > 0 && !got.ranged) {
			t.Errorf("%q is taken as %+v", text, got)
		}
	})
}
