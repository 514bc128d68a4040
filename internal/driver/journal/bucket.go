package journal

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"github.com/thresh/thresh/internal/storage"
)

// Bucket is a journal in an object store, which cannot append. Its bytes are those of a File, but each write is an object
// of its own below Path, named by its offset. No object is ever replaced. It implements Place.
type Bucket struct {
	Context context.Context // must outlast the job, whose last winners are written after it has been stopped
	FS      storage.FS
	Path    string
	// Lock is checked before each change, since a process that was suspended may have lost it.
	Lock storage.Lock
}

func (b Bucket) String() string { return b.Path }

const offsetDigits = 16

func (b Bucket) objectAt(offset int64) string {
	return storage.Join(b.Path, fmt.Sprintf("%0*x", offsetDigits, offset))
}

func (b Bucket) read() (Contents, error) {
	if _, err := b.FS.Stat(b.Context, b.Path); err == nil {
		return Contents{}, ErrForeign
	}
	objects, err := b.FS.List(b.Context, b.Path, storage.Filter{})
	if err != nil {
		return Contents{}, err
	}
	var size int64
	complete := true
	for _, object := range objects.All() {
		offset, err := strconv.ParseInt(object.Name, 16, 64)
		if err != nil || len(object.Name) != offsetDigits {
			return Contents{}, ErrForeign
		}
		size, complete = size+object.Size, complete && offset == size
	}
	if objects.Len() == 0 {
		return Contents{}, nil
	} else if first := objects.At(0).Path; first != b.objectAt(0) {
		return Contents{}, b.checkLeftover(first)
	} else if !complete {
		return Contents{}, fmt.Errorf("%w: one of its objects is missing", ErrUnreadable)
	}

	writes := make([][]byte, objects.Len())
	if err := storage.ForEachIndex(b.Context, objects.Len(), func(ctx context.Context, i int) (err error) {
		writes[i], err = storage.ReadFile(ctx, b.FS, objects.At(i).Path)
		return err
	}); err != nil {
		return Contents{}, err
	}
	contents, err := decodeAll(bufio.NewReader(bytes.NewReader(bytes.Join(writes, nil))), size)
	if err == nil && contents.end != size { // an object is never cut short by a crash
		err = errDamaged
	}
	return contents, err
}

// checkLeftover fails unless an object starts with a record, as one does that was left by a removal that was cut short.
func (b Bucket) checkLeftover(path string) error {
	data, err := storage.ReadFile(b.Context, b.FS, path)
	if _, isRecord := checked(data[:min(len(data), lengthSize)]); err == nil && !isRecord {
		return ErrForeign
	}
	return err
}

// remove starts with the first object, without which the others count for nothing.
func (b Bucket) remove() error {
	if err := b.Lock.Check(b.Context); err != nil {
		return err
	}
	if err := b.FS.RemoveAll(b.Context, b.objectAt(0)); err != nil {
		return err
	}
	return b.FS.RemoveAll(b.Context, b.Path)
}

func (b Bucket) open(end int64) (_ appender, err error) {
	if end == 0 {
		err = b.remove()
	}
	return &bucketAppender{b, end}, err
}

type bucketAppender struct {
	Bucket
	size int64
}

// pause keeps the objects of a long job few enough to read again quickly.
func (*bucketAppender) pause() time.Duration { return 2 * time.Second }

func (b *bucketAppender) append(data []byte) error {
	if err := b.Lock.Check(b.Context); err != nil {
		return err
	}
	err := b.FS.WriteNew(b.Context, b.objectAt(b.size), data)
	if b.size += int64(len(data)); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another coordinator writes to %s", b.Path)
	}
	return err
}

func (b *bucketAppender) appendLasting(data []byte) error { return b.append(data) }

func (*bucketAppender) Close() error { return nil }
