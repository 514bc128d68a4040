package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/thresh/thresh/internal/plan"
)

// Stores maps a URL scheme, such as "s3://", to the function that connects to its store. If the Reader that comes back
// is also an FS, the store can be written to.
type Stores map[string]func(context.Context) (Reader, error)

// Route returns an FS that sends each URL to the store of its scheme, and all other paths to local. It connects to a
// store only when it first meets one of its URLs, so a job that names no bucket reads no AWS setting. A URL whose
// scheme is not in stores is errors.ErrUnsupported, and so is any change to a store that can only be read.
func Route(local FS, stores Stores) FS {
	return &router{local: local, stores: stores, connected: map[string]Reader{}}
}

type router struct {
	local  FS
	stores Stores

	mu        sync.Mutex
	connected map[string]Reader // by scheme. A failure to connect is not kept: it may be one caller's cancellation
}

// reader returns the store that holds path.
func (r *router) reader(ctx context.Context, path string) (Reader, error) {
	scheme := schemeOf(path)
	if scheme == "" {
		return r.local, nil
	}
	connect := r.stores[scheme]
	if connect == nil {
		name := strings.ToUpper(strings.TrimSuffix(scheme, "://"))
		return nil, fmt.Errorf("%s: this program has no %s support: %w", path, name, errors.ErrUnsupported)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connected[scheme] == nil {
		store, err := connect(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", Redacted(path), err)
		}
		r.connected[scheme] = store
	}
	return r.connected[scheme], nil
}

// writer returns the store that holds path, if it can be written to.
func (r *router) writer(ctx context.Context, path string) (FS, error) {
	store, err := r.reader(ctx, path)
	if err != nil {
		return nil, err
	}
	fsys, writable := store.(FS)
	if !writable {
		return nil, fmt.Errorf("%s: %s URLs can be read, but not written: %w", path, schemeOf(path), errors.ErrUnsupported)
	}
	return fsys, nil
}

// change calls do with the store that holds path, if it can be written to.
func (r *router) change(ctx context.Context, path string, do func(FS) error) error {
	fsys, err := r.writer(ctx, path)
	if err != nil {
		return err
	}
	return do(fsys)
}

func (r *router) Stat(ctx context.Context, path string) (plan.File, error) {
	store, err := r.reader(ctx, path)
	if err != nil {
		return plan.File{}, err
	}
	return store.Stat(ctx, path)
}

func (r *router) Open(ctx context.Context, file plan.File, offset, length int64) (io.ReadCloser, error) {
	store, err := r.reader(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, file, offset, length)
}

func (r *router) List(ctx context.Context, dir string, filter Filter) (plan.FileList, error) {
	store, err := r.reader(ctx, dir)
	if err != nil {
		return plan.FileList{}, err
	}
	return store.List(ctx, dir, filter)
}

func (r *router) Create(ctx context.Context, path string, durability Durability) (Writer, error) {
	fsys, err := r.writer(ctx, path)
	if err != nil {
		return nil, err
	}
	return fsys.Create(ctx, path, durability)
}

func (r *router) Lock(ctx context.Context, path string) (Lock, error) {
	fsys, err := r.writer(ctx, path)
	if err != nil {
		return nil, err
	}
	return fsys.Lock(ctx, path)
}

func (r *router) RemoveAll(ctx context.Context, path string) error {
	return r.change(ctx, path, func(f FS) error { return f.RemoveAll(ctx, path) })
}

func (r *router) WriteNew(ctx context.Context, path string, data []byte) error {
	return r.change(ctx, path, func(f FS) error { return f.WriteNew(ctx, path, data) })
}

func (r *router) Copy(ctx context.Context, from, to string) error {
	return r.change(ctx, to, func(f FS) error { return f.Copy(ctx, from, to) })
}

func (r *router) Rename(ctx context.Context, from, to string) error {
	return r.change(ctx, to, func(f FS) error { return f.Rename(ctx, from, to) })
}

func (r *router) Exchange(ctx context.Context, a, b string) error {
	return r.change(ctx, b, func(f FS) error { return f.Exchange(ctx, a, b) })
}

func (r *router) SyncDir(ctx context.Context, dir string) error {
	return r.change(ctx, dir, func(f FS) error { return f.SyncDir(ctx, dir) })
}
