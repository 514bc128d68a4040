package storage

import (
	"cmp"
	"context"
	"io"

	"github.com/thresh/thresh/internal/plan"
)

// NameOf returns what to call a file in a message.
func NameOf(file plan.File) string { return cmp.Or(file.Name, file.Path) }

// CopyTo writes the whole file at path to w.
func CopyTo(ctx context.Context, fsys Reader, w io.Writer, path string) (int64, error) {
	r, err := fsys.Open(ctx, plan.File{Path: path}, 0, ToEnd)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	return io.Copy(w, r)
}

// ReadFile returns the whole file at path.
func ReadFile(ctx context.Context, fsys Reader, path string) ([]byte, error) {
	r, err := fsys.Open(ctx, plan.File{Path: path}, 0, ToEnd)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Save writes a scratch file.
func Save(ctx context.Context, fs FS, path string, contents io.Reader) (int64, error) {
	out, err := fs.Create(ctx, path, Scratch)
	if err != nil {
		return 0, err
	}
	defer out.Abort()
	size, err := io.Copy(out, contents)
	if err != nil {
		return 0, err
	}
	return size, out.Close()
}
