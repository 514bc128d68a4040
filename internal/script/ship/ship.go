// Package ship takes files from the coordinator to the workers. They all travel as one tar file, without times or
// owners, so that only a change of contents makes the job another.
package ship

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/task"
)

// File is a file or a folder that is shipped.
type File struct {
	Path    string // local, or a URL
	Name    string // in the folder that programs run in
	Archive bool   // Name is to be a folder of what it holds
}

// Error is a file that could not be shipped.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// BaseName is the name that a file is shipped under, unless the user gives another.
func BaseName(file string) string {
	if absolute, err := storage.Abs(file); err == nil { // so that "." has a name
		file = absolute
	}
	return path.Base(storage.WithoutQuery(file))
}

// Check refuses files that cannot lie side by side in one folder.
func Check(files []File) error {
	byName := map[string]File{}
	for _, file := range files {
		if !filepath.IsLocal(file.Name) || file.Name == "." || strings.Contains(file.Name, "/") {
			return plan.Usagef("%q cannot be shipped under the name %q", storage.Redacted(file.Path), file.Name)
		}
		if other, taken := byName[file.Name]; taken && other != file {
			return plan.Usagef("%s and %s would both be shipped as %s", storage.Redacted(other.Path), storage.Redacted(file.Path), file.Name)
		}
		byName[file.Name] = file
	}
	return nil
}

// Pack writes the shipment of the given files.
func Pack(ctx context.Context, shipped []File, files storage.Reader, to io.Writer) error {
	p := packer{ctx, files, tar.NewWriter(to)}
	packed := map[File]bool{}
	for _, file := range shipped {
		if packed[file] {
			continue
		}
		packed[file] = true
		if err := p.add(file); err != nil {
			return &Error{fmt.Errorf("cannot ship %s: %w", storage.Redacted(file.Path), err)}
		}
	}
	return p.out.Close()
}

type packer struct {
	ctx   context.Context
	files storage.Reader
	out   *tar.Writer
}

func (p packer) add(file File) error {
	location, err := storage.Abs(file.Path)
	if err != nil {
		return err
	}
	found, err := p.files.Stat(p.ctx, location)
	switch {
	case errors.Is(err, syscall.EISDIR) && !file.Archive:
		return p.addFolder(location, file.Name)
	case errors.Is(err, fs.ErrNotExist):
		return syscall.ENOENT
	case err != nil:
		return err
	case file.Archive:
		return p.addArchive(found, file.Name)
	}
	return p.addStored(found, file.Name)
}

func (p packer) addFolder(location, name string) error {
	// Python rewrites its caches whenever it runs, which must not make a job that is resumed another.
	inside, err := p.files.List(p.ctx, location, storage.Filter{Keep: func(name string, _ bool) bool {
		return path.Base(name) != "__pycache__"
	}})
	err = cmp.Or(err, p.addEntry(tar.TypeDir, name, ""))
	for i := 0; i < inside.Len() && err == nil; i++ {
		err = p.addStored(inside.At(i), name+"/"+inside.At(i).Name)
	}
	return err
}

func (p packer) addStored(file plan.File, name string) error {
	contents, err := p.files.Open(p.ctx, file, 0, storage.ToEnd)
	if err != nil {
		return err
	}
	defer contents.Close()
	return p.addContents(name, file.Size, contents)
}

func (p packer) addContents(name string, size int64, contents io.Reader) error {
	if err := p.out.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(p.out, contents)
	return err
}

// addEntry adds a folder or a link.
func (p packer) addEntry(kind byte, name, target string) error {
	return p.out.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Linkname: target})
}

// Folder is the worker's one copy of the files, which the first attempt to ask for fetches.
func Folder(a *task.Attempt) (string, error) {
	shipped := filepath.Join(a.Env().Scratch, "shipped")
	if err := a.Once(func() error { return unpack(&shipmentReader{attempt: a}, shipped) }); err != nil {
		return "", fmt.Errorf("fetch the shipped files: %w", err)
	}
	return shipped, nil
}

// LinkFolder makes a folder of the attempt's own, with a link to each of the files.
func LinkFolder(a *task.Attempt) (string, error) {
	shipped, err := Folder(a)
	if err != nil {
		return "", err
	}
	dir, err := a.TempDir()
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(shipped)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = os.Symlink(filepath.Join(shipped, entries[i].Name()), filepath.Join(dir, entries[i].Name()))
	}
	return dir, err
}

type shipmentReader struct {
	attempt *task.Attempt
	offset  int64 // of the next page
	page    []byte
}

func (s *shipmentReader) Read(p []byte) (n int, err error) {
	if a := s.attempt; len(s.page) == 0 {
		s.page, err = a.Env().Coordinator.Shipment(a.Context(), s.offset)
		if err := cmp.Or(err, a.Pulse()); err != nil {
			return 0, err
		}
		if s.offset += int64(len(s.page)); len(s.page) == 0 {
			return 0, io.EOF
		}
	}
	n = copy(p, s.page)
	s.page = s.page[n:]
	return n, nil
}

// unpack fills dir afresh. No entry can reach outside it, whatever links an archive held.
func unpack(shipment io.Reader, dir string) error {
	if err := cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o777)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // only a folder
	return eachEntry(shipment, func(entry *tar.Header, contents io.Reader) error {
		if entry.Typeflag == tar.TypeDir {
			return root.MkdirAll(entry.Name, 0o777)
		}
		if err := root.MkdirAll(path.Dir(entry.Name), 0o777); err != nil {
			return err
		}
		_ = root.Remove(entry.Name) // of two entries with one name, the later counts
		switch entry.Typeflag {
		case tar.TypeSymlink:
			return root.Symlink(entry.Linkname, entry.Name)
		case tar.TypeLink:
			return root.Link(entry.Linkname, entry.Name)
		}
		// Any file may be a program, and none is to be changed: all tasks share it.
		file, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, contents)
		return cmp.Or(err, file.Close())
	})
}

func eachEntry(tarFile io.Reader, use func(entry *tar.Header, contents io.Reader) error) error {
	for entries := tar.NewReader(tarFile); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(entry, entries)
		}
		if err != nil {
			return err
		}
	}
}
