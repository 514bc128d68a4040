package storagetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// Bucket is an object store in memory, for URLs of any scheme. It has no versions. The zero Bucket is empty.
type Bucket struct {
	objects sync.Map // path to []byte
}

// Put writes an object.
func (b *Bucket) Put(path, content string) { b.objects.Store(path, []byte(content)) }

// Objects returns the content of every object, by path.
func (b *Bucket) Objects() map[string]string {
	all := map[string]string{}
	for path, data := range b.objects.Range {
		all[path.(string)] = string(data.([]byte))
	}
	return all
}

func (b *Bucket) load(path string) ([]byte, error) {
	if data, ok := b.objects.Load(path); ok {
		return data.([]byte), nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// Stat implements storage.Reader.
func (b *Bucket) Stat(_ context.Context, path string) (plan.File, error) {
	data, err := b.load(path)
	return plan.File{Name: path, Path: path, Size: int64(len(data))}, err
}

// Open implements storage.Reader.
func (b *Bucket) Open(_ context.Context, file plan.File, offset, length int64) (io.ReadCloser, error) {
	data, err := b.load(file.Path)
	if err != nil {
		return nil, err
	}
	if length == storage.ToEnd {
		length = int64(len(data))
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(data), offset, length)), nil
}

// Create implements storage.FS.
func (b *Bucket) Create(_ context.Context, path string, _ storage.Durability) (storage.Writer, error) {
	return &upload{bucket: b, path: path}, nil
}

// RemoveAll implements storage.FS.
func (b *Bucket) RemoveAll(_ context.Context, path string) error {
	for other := range b.Objects() {
		if strings.HasPrefix(other+"/", path+"/") {
			b.objects.Delete(other)
		}
	}
	return nil
}

// List implements storage.Reader.
func (b *Bucket) List(_ context.Context, dir string, filter storage.Filter) (plan.FileList, error) {
	var files plan.FileListBuilder
	var err error = &fs.PathError{Op: "list", Path: dir, Err: fs.ErrNotExist}
	for path, content := range b.Objects() {
		if name, ok := strings.CutPrefix(path, dir+"/"); ok && strings.HasPrefix(name, filter.Prefix) {
			if err = nil; filter.KeepsObject(name, int64(len(content))) {
				files.Add(plan.File{Name: name, Path: path, Size: int64(len(content))})
			}
		}
	}
	return files.FinishSorted(), err
}

// Lock implements storage.FS.
func (b *Bucket) Lock(ctx context.Context, path string) (storage.Lock, error) {
	if b.WriteNew(ctx, path, nil) != nil {
		return nil, storage.ErrLocked
	}
	return bucketLock{b, path}, nil
}

// WriteNew implements storage.FS.
func (b *Bucket) WriteNew(_ context.Context, path string, data []byte) error {
	if _, taken := b.objects.LoadOrStore(path, bytes.Clone(data)); taken {
		return &fs.PathError{Op: "write", Path: path, Err: fs.ErrExist}
	}
	return nil
}

// Copy implements storage.FS.
func (b *Bucket) Copy(_ context.Context, from, to string) error {
	data, err := b.load(from)
	if err == nil {
		b.objects.Store(to, data)
	}
	return err
}

// Rename implements storage.FS.
func (*Bucket) Rename(context.Context, string, string) error { return errors.ErrUnsupported }

// Exchange implements storage.FS.
func (*Bucket) Exchange(context.Context, string, string) error { return errors.ErrUnsupported }

// SyncDir implements storage.FS.
func (*Bucket) SyncDir(context.Context, string) error { return nil }

type upload struct {
	bytes.Buffer
	bucket *Bucket
	path   string
}

func (*upload) Suspend() error { return nil }
func (*upload) Abort()         {}

func (u *upload) Close() error {
	u.bucket.Put(u.path, u.String())
	return nil
}

type bucketLock struct {
	bucket *Bucket
	path   string
}

func (l bucketLock) Check(context.Context) error {
	_, err := l.bucket.load(l.path)
	return err
}

func (l bucketLock) Release(ctx context.Context) error { return l.bucket.RemoveAll(ctx, l.path) }
