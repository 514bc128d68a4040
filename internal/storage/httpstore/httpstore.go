// Package httpstore reads files at http:// and https:// URLs.
//
// A file with a strong ETag, on a server that sends ranges, is split among tasks. Any other is read by one task, from start to
// end. version.go says how a change is noticed.
package httpstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/remote"
)

// maxSkipped is how much of a file is downloaded in vain to get at a later part of it, if the server has no ranges.
const maxSkipped = 4 << 20

// Stat implements storage.Reader. It asks for the first byte, since signed URLs and many servers refuse a HEAD.
func (s *store) Stat(ctx context.Context, url string) (plan.File, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	got, err := s.get(ctx, url, 0, 1)
	if err != nil {
		return plan.File{}, err
	}
	file := plan.File{Name: storage.Redacted(url), Path: url, Size: got.size, Version: got.version()}
	if got.ranged {
		_, _ = io.CopyN(io.Discard, got.body, 1<<10) // so that the connection can be used again
	}
	if got.body.Close(); got.unmarkedEnd {
		s.warned.Do(func() {
			s.outage.Logger.Warn(file.Name + ": the server does not say where the file ends, so a download that is always cut at the same place would pass")
		})
	}
	if file.Size == unknown {
		file.Size, err = storage.CopyTo(ctx, s, io.Discard, url)
	}
	return file, err
}

// Open implements storage.Reader.
func (s *store) Open(ctx context.Context, file plan.File, offset, length int64) (io.ReadCloser, error) {
	download := &remote.Download{Name: storage.Redacted(file.Path), Offset: offset, Left: length, Silence: s.silence, Once: !isStrong(validatorOf(file))}
	mostSkipped := int64(maxSkipped)
	download.Request = func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		got, err := s.get(ctx, file.Path, offset, length)
		if err != nil {
			return nil, err
		}
		body := &body{ReadCloser: got.body, url: file.Path, skip: offset - got.start, left: unknown}
		if file.Version != "" {
			body.left = max(file.Size-offset, 0)
		}
		switch {
		case file.Version != "" && (got.differsFrom(file) || got.pastTheEnd && offset < file.Size):
			err = changed(file.Path)
		case got.pastTheEnd:
		case body.skip < 0:
			err = readError(file.Path, errors.New("the server sent another range than was asked for"))
		case body.skip > mostSkipped:
			err = readError(file.Path, errors.New("the server sends no ranges, which a large file of this format needs; download it first"))
		default:
			mostSkipped = file.Size // to go on after a break, anything is better than to give up
			return body, nil
		}
		got.body.Close()
		return nil, err
	}
	return download.Start(ctx)
}

// List implements storage.Reader.
func (*store) List(_ context.Context, dir string, _ storage.Filter) (plan.FileList, error) {
	return plan.FileList{}, &fs.PathError{Op: "list", Path: dir, Err: errors.ErrUnsupported}
}

const unknown = -1

// answer is what a response says of a file.
type answer struct {
	body               io.ReadCloser
	start, size        int64  // where the body starts, and the size of the whole file, which may be unknown
	etag, modified     string // each may be empty
	ranged, pastTheEnd bool
	unmarkedEnd        bool // only the end of the connection ends the body
	madeNow            bool // it has the present time as that of its last change, as a page does that is made for each request
}

func parse(response *http.Response) (answer, error) {
	header := response.Header
	got := answer{body: response.Body, size: response.ContentLength, etag: header.Get("ETag"), modified: header.Get("Last-Modified")}
	got.madeNow = got.modified == header.Get("Date")
	got.unmarkedEnd = got.size == unknown && response.ProtoMajor == 1 && response.TransferEncoding == nil
	if got.etag != "" && !strings.HasSuffix(got.etag, `"`) {
		got.etag = `"` + got.etag + `"`
	}
	span, size, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
	if response.StatusCode != http.StatusOK {
		got.size = unknown
		_, _ = fmt.Sscan(size, &got.size) // it may be "*"
	}
	got.ranged, got.pastTheEnd = response.StatusCode == http.StatusPartialContent, response.StatusCode == http.StatusRequestedRangeNotSatisfiable
	got.size = max(got.size, unknown)
	if _, err := fmt.Sscanf(span, "bytes %d-", &got.start); got.ranged && (err != nil || got.start < 0) {
		return got, errors.New("the server sent a part of it, but did not say which")
	} else if !got.ranged && got.start != 0 {
		return got, errors.New("the server says both that it sent all of it, and that it sent a part")
	}
	// Servers mark a stored .gz file in this way too, and send its bytes as they are.
	coding := strings.ToLower(cmp.Or(response.Header.Get("Content-Encoding"), "identity"))
	suffix := map[string]string{"gzip": ".gz", "x-gzip": ".gz", "zstd": ".zst"}[coding]
	if coding != "identity" && !got.pastTheEnd && (suffix == "" || !strings.HasSuffix(strings.ToLower(firstRequest(response.Request).URL.Path), suffix)) {
		return got, fmt.Errorf("the server sends it compressed with %s, though asked not to, and its name does not say so; download it first", coding)
	}
	return got, nil
}

// body holds a response to the file's listed size. Its end may be marked only by the connection's, or be that of a
// shorter range than was asked for.
type body struct {
	io.ReadCloser
	url        string
	skip, left int64 // before the offset that was wanted, and from there to the end of the file, which may be unknown
}

func (b *body) Read(p []byte) (int, error) {
	if b.skip > 0 {
		p = p[:min(int64(len(p)), b.skip)]
	}
	n, err := b.ReadCloser.Read(p)
	if b.skip > 0 {
		b.skip, n = b.skip-int64(n), 0
	}
	switch {
	case b.left == unknown:
		return n, err
	case int64(n) > b.left:
		return 0, changed(b.url)
	}
	if b.left -= int64(n); errors.Is(err, io.EOF) && b.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func changed(url string) error {
	return fmt.Errorf("%s: %w", storage.Redacted(url), storage.ErrChanged)
}

func readError(url string, cause error) error {
	return &fs.PathError{Op: "read", Path: storage.Redacted(url), Err: cause}
}
