package storage_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/storagetest"
)

// readOnly hides all of a store but its Reader.
type readOnly struct{ storage.Reader }

// withArchive returns an FS with a read-only store at archive://, beside a bucket at s3://.
func withArchive(t *testing.T) (_ storage.FS, connections map[string]int) {
	storage.RegisterSchemeFor(t, "archive://")
	archive, bucket := new(storagetest.Bucket), new(storagetest.Bucket)
	archive.Put("archive://old/logs/a", "first")
	archive.Put("archive://old/logs/b", "second")
	bucket.Put("s3://b/key", "x")
	connections = map[string]int{}
	return storage.Route(storage.Local{}, storage.Stores{
		"archive://": func(ctx context.Context) (storage.Reader, error) {
			connections["archive"]++
			return readOnly{archive}, ctx.Err()
		},
		"s3://": func(ctx context.Context) (storage.Reader, error) {
			connections["s3"]++
			return bucket, ctx.Err()
		},
	}), connections
}

func TestRouteConnectsToEachStoreOnFirstUse(t *testing.T) {
	inTree(t, "file")
	fsys, connections := withArchive(t)
	for _, c := range []struct{ input, want string }{
		{"file", "map[]"},
		{"archive://old/logs/a", "map[archive:1]"},
		{"s3://b/key", "map[archive:1 s3:1]"},
		{"archive://old/logs/b", "map[archive:1 s3:1]"},
	} {
		expectations{c.input: c.input}.check(t, fsys)
		if got := fmt.Sprint(connections); got != c.want {
			t.Errorf("after %s the connections are %s, want %s", c.input, got, c.want)
		}
	}
	expectations{"s3://b/key": "error: s3://b/key: this program has no S3 support"}.check(t, storage.Route(storage.Local{}, nil))
}

func TestRouteTriesAgainAfterFailingToConnect(t *testing.T) {
	fsys := storage.Route(storage.Local{}, storage.Stores{
		"s3://": func(ctx context.Context) (storage.Reader, error) { return new(storagetest.Bucket), ctx.Err() },
	})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := fsys.WriteNew(cancelled, "s3://b/key", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	check(t, fsys.WriteNew(t.Context(), "s3://b/key", nil))
}

func TestReadOnlyStoreIsAnInput(t *testing.T) {
	fsys, _ := withArchive(t)
	const both = "archive://old/logs/a|archive://old/logs/b"
	expectations{
		"archive://old/logs":   both,
		"archive://old/l*/?":   both,
		"archive://old/absent": "error: no such file",
		"archive://*/logs":     "error: cannot be a pattern",
		"gs://bucket/in":       "error: only local paths and archive://, s3:// URLs are supported",
	}.check(t, fsys)
	var text strings.Builder
	if _, err := storage.CopyTo(t.Context(), fsys, &text, "archive://old/logs/b"); err != nil || text.String() != "second" {
		t.Errorf("read %q, %v", &text, err)
	}
}

func TestReadOnlyStoreRefusesEveryChange(t *testing.T) {
	fsys, _ := withArchive(t)
	const from, path = "archive://old/logs", "archive://old/new"
	ctx := t.Context()
	_, createErr := fsys.Create(ctx, path, storage.Durable)
	_, lockErr := fsys.Lock(ctx, path)
	for method, err := range map[string]error{
		"Create": createErr, "Lock": lockErr, "RemoveAll": fsys.RemoveAll(ctx, path), "WriteNew": fsys.WriteNew(ctx, path, nil),
		"Copy": fsys.Copy(ctx, from, path), "Rename": fsys.Rename(ctx, from, path), "Exchange": fsys.Exchange(ctx, from, path),
		"SyncDir": fsys.SyncDir(ctx, path),
	} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.HasPrefix(err.Error(), path+": archive:// URLs can be read, but not written") {
			t.Errorf("%s: got %v", method, err)
		}
	}
}
