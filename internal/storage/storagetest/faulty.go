// Package storagetest has file systems for tests: one that fails on demand, and a bucket in memory.
package storagetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// ErrInjected is the cause of every failure that a Faulty makes up.
var ErrInjected = errors.New("injected fault")

// Faulty is an FS that counts operations from 1, those on open files included, and fails the chosen ones. An
// operation that fails has no effect, except that it frees what a real failure would. It is safe for concurrent use.
type Faulty struct {
	fsys        storage.FS
	first, last int64
	count       atomic.Int64
}

// FailNth returns fsys with its nth operation failing. With n of zero it only counts.
func FailNth(fsys storage.FS, n int64) *Faulty { return &Faulty{fsys: fsys, first: n, last: n} }

// FailFrom returns fsys with its nth operation failing and all after it, which leaves what a kill at that instant
// would.
func FailFrom(fsys storage.FS, n int64) *Faulty {
	return &Faulty{fsys: fsys, first: n, last: 1<<63 - 1}
}

// Failed reports whether an operation has been made to fail.
func (f *Faulty) Failed() bool { return f.first > 0 && f.count.Load() >= f.first }

func (f *Faulty) do(op, path string, run func() error) error {
	if n := f.count.Add(1); f.first <= n && n <= f.last {
		return fmt.Errorf("%s %s: %w", op, path, ErrInjected)
	}
	return run()
}

func get[T any](f *Faulty, op, path string, run func() (T, error)) (value T, err error) {
	err = f.do(op, path, func() (err error) {
		value, err = run()
		return err
	})
	return value, err
}

// Stat implements storage.Reader.
func (f *Faulty) Stat(ctx context.Context, path string) (plan.File, error) {
	return get(f, "stat", path, func() (plan.File, error) { return f.fsys.Stat(ctx, path) })
}

// Open implements storage.Reader.
func (f *Faulty) Open(ctx context.Context, file plan.File, offset, length int64) (io.ReadCloser, error) {
	r, err := get(f, "open", file.Path, func() (io.ReadCloser, error) { return f.fsys.Open(ctx, file, offset, length) })
	if err != nil {
		return nil, err
	}
	return &faultyReader{f, file.Path, r}, nil
}

// Create implements storage.FS.
func (f *Faulty) Create(ctx context.Context, path string, durability storage.Durability) (storage.Writer, error) {
	w, err := get(f, "create", path, func() (storage.Writer, error) { return f.fsys.Create(ctx, path, durability) })
	if err != nil {
		return nil, err
	}
	return &faultyWriter{f, path, w}, nil
}

// RemoveAll implements storage.FS.
func (f *Faulty) RemoveAll(ctx context.Context, path string) error {
	return f.do("remove", path, func() error { return f.fsys.RemoveAll(ctx, path) })
}

// List implements storage.Reader.
func (f *Faulty) List(ctx context.Context, dir string, filter storage.Filter) (plan.FileList, error) {
	return get(f, "list", dir, func() (plan.FileList, error) { return f.fsys.List(ctx, dir, filter) })
}

// Lock implements storage.FS.
func (f *Faulty) Lock(ctx context.Context, path string) (storage.Lock, error) {
	lock, err := get(f, "lock", path, func() (storage.Lock, error) { return f.fsys.Lock(ctx, path) })
	if err != nil {
		return nil, err
	}
	return &faultyLock{lock, f, path}, nil
}

// WriteNew implements storage.FS.
func (f *Faulty) WriteNew(ctx context.Context, path string, data []byte) error {
	return f.do("write", path, func() error { return f.fsys.WriteNew(ctx, path, data) })
}

// Copy implements storage.FS.
func (f *Faulty) Copy(ctx context.Context, from, to string) error {
	return f.do("copy", to, func() error { return f.fsys.Copy(ctx, from, to) })
}

// Rename implements storage.FS.
func (f *Faulty) Rename(ctx context.Context, from, to string) error {
	return f.do("rename", to, func() error { return f.fsys.Rename(ctx, from, to) })
}

// Exchange implements storage.FS.
func (f *Faulty) Exchange(ctx context.Context, a, b string) error {
	return f.do("exchange", b, func() error { return f.fsys.Exchange(ctx, a, b) })
}

// SyncDir implements storage.FS.
func (f *Faulty) SyncDir(ctx context.Context, dir string) error {
	return f.do("sync", dir, func() error { return f.fsys.SyncDir(ctx, dir) })
}

type faultyReader struct {
	faults *Faulty
	path   string
	r      io.ReadCloser
}

func (r *faultyReader) Read(p []byte) (int, error) {
	return get(r.faults, "read", r.path, func() (int, error) { return r.r.Read(p) })
}

func (r *faultyReader) Close() error {
	err := r.r.Close()
	return r.faults.do("close", r.path, func() error { return err })
}

type faultyWriter struct {
	faults *Faulty
	path   string
	storage.Writer
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	return get(w.faults, "write", w.path, func() (int, error) { return w.Writer.Write(p) })
}

func (w *faultyWriter) Suspend() error { return w.faults.do("suspend", w.path, w.Writer.Suspend) }

// Close stands for the sync too.
func (w *faultyWriter) Close() error {
	defer w.Abort()
	return w.faults.do("close", w.path, w.Writer.Close)
}

// faultyLock always releases, as the death of a process does.
type faultyLock struct {
	storage.Lock
	faults *Faulty
	path   string
}

func (l *faultyLock) Check(ctx context.Context) error {
	return l.faults.do("check", l.path, func() error { return l.Lock.Check(ctx) })
}
