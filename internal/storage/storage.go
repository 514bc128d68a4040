// Package storage puts local files and object stores behind two small interfaces: Reader, and FS, which can also write
// and commit. A job's inputs, outputs and map output go through them, so a test can fail any one operation on those.
//
// A path is either local or a URL. The FS that Route returns sends each URL to the store of its scheme.
//
// # Adding a store
//
//  1. Write a package below this one, as s3 is, with a type that implements Reader. That is enough for inputs. If the
//     type implements all of FS, the store can also hold outputs and map output; otherwise writing to it is an error
//     that says so.
//  2. Add a row for its scheme to the table in package stores.
//
// Thresh treats every store as an object store: a folder is only a prefix of its files' paths, and an output is
// committed by Copy and WriteNew, never by Rename. storagetest.Bucket is a whole store in a page or two.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage/lockfile"
)

// ToEnd is a length that reaches the end of the file.
const ToEnd = -1

// WriteSize is how much to write at a time. Writes of a large power of two let the kernel cache a file in large pages,
// which halves the cost of writing, reading and removing it.
const WriteSize = 256 << 10

// Errors that callers tell apart.
var (
	ErrChanged = errors.New("changed while the job was running")
	ErrLocked  = lockfile.ErrHeld
)

// InTheWay is the error for a file or folder that Thresh did not make, at a path that Thresh needs.
func InTheWay(path string) error {
	return fmt.Errorf("%s is in the way: Thresh needs that name, and cannot tell that it made what is there; rename it", path)
}

// Reader is a place that holds files, as far as an input needs it. Paths are separated by slashes. Errors name the
// path, and a missing file or folder is fs.ErrNotExist. Its methods may be called concurrently.
type Reader interface {
	// Stat describes one file. A local folder is syscall.EISDIR.
	Stat(ctx context.Context, path string) (plan.File, error)
	// Open reads length bytes from offset on, or fewer where the file ends. If file.Version is set, reading fails
	// with ErrChanged once the file is no longer that version; so may Close, if the reader stopped early.
	Open(ctx context.Context, file plan.File, offset, length int64) (io.ReadCloser, error)
	// List returns the files below dir that filter keeps, in byte order. Their Names are relative to dir. After an
	// error the list is empty.
	List(ctx context.Context, dir string, filter Filter) (plan.FileList, error)
}

// FS is a place whose files can also be written, and committed as an output.
type FS interface {
	Reader

	// Create starts a file, and any folders above it.
	Create(ctx context.Context, path string, durability Durability) (Writer, error)
	// RemoveAll removes a file, or a folder and all in it. A missing path is no error.
	RemoveAll(ctx context.Context, path string) error

	Committer
}

// Committer is the part of FS that makes an output appear all at once.
type Committer interface {
	// Lock takes the lock at path, or fails with ErrLocked. It can be taken again once its holder is known to be dead.
	Lock(ctx context.Context, path string) (Lock, error)
	// WriteNew writes a small durable file, or fails with fs.ErrExist.
	WriteNew(ctx context.Context, path string, data []byte) error
	// Copy gives a finished file a second path, and moves no data if it can help it. A local file that is there already
	// is fs.ErrExist; an object is replaced.
	Copy(ctx context.Context, from, to string) error
	// Rename moves a folder to a path that is free, or an empty folder. Object stores cannot.
	Rename(ctx context.Context, from, to string) error
	// Exchange swaps two folders in one step, or fails with errors.ErrUnsupported.
	Exchange(ctx context.Context, a, b string) error
	// SyncDir makes the names in one folder durable.
	SyncDir(ctx context.Context, dir string) error
}

// Lock is a lock that was taken.
type Lock interface {
	// Check fails if the lock is no longer held.
	Check(ctx context.Context) error
	// Release frees the lock. It removes the lock's file, and the folders that were there only for that.
	Release(ctx context.Context) error
}

// Filter chooses among the paths below a folder. The zero Filter keeps all.
type Filter struct {
	// Prefix is how every path that Keep accepts starts. It spares an object store from listing the others.
	Prefix string
	// Keep is asked about a folder before what is in it, from one goroutine, and maybe more than once.
	Keep func(name string, isFolder bool) bool
}

func (f Filter) keeps(name string, isFolder bool) bool {
	return f.Keep == nil || f.Keep(name, isFolder)
}

// KeepsObject applies f to an object of a store that has no real folders. The empty objects that some tools write
// to stand for folders are dropped.
func (f Filter) KeepsObject(name string, size int64) bool {
	if size == 0 && (name == "" || strings.HasSuffix(name, "/") || strings.HasSuffix(name, "_$folder$")) {
		return false
	}
	for i := range len(name) {
		if name[i] == '/' && !f.keeps(name[:i], true) {
			return false
		}
	}
	return f.keeps(name, false)
}

// Durability says whether a file must outlive a crash of the machine.
type Durability bool

// A Scratch file is never synced. A Durable file is synced by Close.
const (
	Scratch Durability = false
	Durable Durability = true
)

// Writer writes one file from start to end, without buffering small writes. The file is complete only if Close
// returns nil.
type Writer interface {
	io.WriteCloser
	// Suspend frees the file descriptor until the next Write or Close.
	Suspend() error
	// Abort gives up the file and removes it. After a successful Close it does nothing.
	Abort()
}
