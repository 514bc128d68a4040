package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Open implements storage.Reader. A read that breaks off goes on from where it was, in the same version of the object.
func (s *store) Open(ctx context.Context, file plan.File, offset, length int64) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, store: s, file: file, offset: offset, left: length}
	if err := r.request(); err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	ctx          context.Context
	store        *store
	file         plan.File // its Version is set by the first response, if not before
	offset, left int64     // left may be storage.ToEnd

	body     io.ReadCloser // nil between requests
	cancel   context.CancelFunc
	failures int   // since the last byte arrived
	final    error // once set, the answer to every Read
}

// request asks for the rest of the range.
func (r *reader) request() error {
	o := parse(r.file.Path)
	input := &sdk.GetObjectInput{Bucket: o.bucket, Key: o.key}
	if r.file.Version != "" {
		input.IfMatch = etag(r.file.Version)
	}
	if r.offset > 0 || r.left != storage.ToEnd {
		input.Range = new(byteRange(r.offset, r.left))
	}
	ctx, cancel := context.WithCancel(r.ctx)
	got, err := r.store.client.GetObject(ctx, input)
	if err != nil {
		cancel()
		return r.refused(err)
	}
	r.body, r.cancel = got.Body, cancel

	switch {
	case r.file.Version != "" && version(got.ETag) != r.file.Version: // a server that ignores If-Match
		err = r.changed()
	case r.offset > 0 && got.ContentRange == nil:
		err = explain("read", storage.NameOf(r.file), errors.New("the server ignores ranges"))
	}
	if err != nil {
		r.drop()
	}
	r.file.Version = version(got.ETag)
	return err
}

// byteRange asks for one byte in place of none, which HTTP cannot express.
func byteRange(offset, length int64) string {
	text := "bytes=" + strconv.FormatInt(offset, 10) + "-"
	if last := offset + max(length, 1) - 1; length != storage.ToEnd && last >= offset {
		text += strconv.FormatInt(last, 10)
	}
	return text
}

// refused tells what a failed request means. It returns nil if the range lies past the end.
func (r *reader) refused(err error) error {
	switch status(err) {
	case http.StatusPreconditionFailed:
		return r.changed()
	case http.StatusRequestedRangeNotSatisfiable:
		// A server may look at the range before the condition, and the object may have shrunk.
		now, err := r.store.Stat(r.ctx, r.file.Path)
		if err == nil && r.file.Version != "" && now.Version != r.file.Version {
			return r.changed()
		}
		r.left = 0
		return err
	}
	return explain("read", storage.NameOf(r.file), err)
}

func (r *reader) changed() error {
	return fmt.Errorf("%s: %w", storage.NameOf(r.file), storage.ErrChanged)
}

func (r *reader) Read(p []byte) (n int, _ error) {
	for n == 0 && r.final == nil && len(p) > 0 {
		switch {
		case r.left == 0:
			r.final = io.EOF
		case r.body == nil:
			r.final = r.request()
		default:
			n, r.final = r.readBody(p)
		}
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.final
}

// readBody returns no error for a broken response that is worth another request.
func (r *reader) readBody(p []byte) (int, error) {
	if r.left != storage.ToEnd {
		p = p[:min(int64(len(p)), r.left)]
	}
	watchdog := time.AfterFunc(r.store.silence, r.cancel)
	n, err := r.body.Read(p)
	watchdog.Stop()
	if n > 0 {
		r.offset, r.failures = r.offset+int64(n), 0
		if r.left != storage.ToEnd {
			r.left -= int64(n)
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	r.drop()
	if r.failures++; r.failures == maxAttempts {
		return n, explain("read", storage.NameOf(r.file), err)
	}
	return n, sleep(r.ctx, backoff(r.failures))
}

func (r *reader) drop() {
	if r.body != nil {
		r.body.Close()
		r.cancel()
		r.body = nil
	}
}

// Close has no version to check: all that was read came from one.
func (r *reader) Close() error {
	r.drop()
	r.final = fs.ErrClosed
	return nil
}
