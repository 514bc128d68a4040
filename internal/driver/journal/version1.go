package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage/lockfile"
)

// A journal of version 1 is a bbolt file, which cannot be opened without flock. The bucket "job" holds the header, and
// "winners" a Winner for each task. It is only ever read: a job is resumed by the executable that began it.
const (
	version1HeadSize = 20 // ends with bbolt's magic number
	boltMagic        = 0xED0CDAED
	emptyBoltPages   = 4
)

// readVersion1 takes care not to claim another program's bbolt file.
func readVersion1(path string, head []byte, size int64) (contents Contents, err error) {
	if len(head) < version1HeadSize || binary.NativeEndian.Uint32(head[version1HeadSize-4:]) != boltMagic {
		return contents, ErrForeign
	}
	if size < int64(emptyBoltPages*os.Getpagesize()) { // the disk was full when it was made
		return contents, nil
	}

	// bbolt trusts its file, so damage to it shows as a panic or a memory fault.
	verdict := ErrForeign // until the buckets have been seen
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", verdict, cause)
		}
	}()
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return contents, lockfile.ErrHeld
	} else if err != nil {
		return contents, fmt.Errorf("%w: %w", verdict, err)
	}
	defer db.Close() //nolint:errcheck // only read

	err = db.View(func(tx *bolt.Tx) error {
		var buckets string
		cursor := tx.Cursor()
		for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
			buckets += string(name) + " "
		}
		if buckets == "" {
			return nil
		} else if buckets != "job winners " {
			return ErrForeign
		}
		verdict = ErrUnreadable
		if err := decode(tx.Bucket([]byte("job")).Get([]byte("header")), &contents.Header); err != nil {
			return err
		}
		return tx.Bucket([]byte("winners")).ForEach(func(_, value []byte) error {
			contents.Winners = append(contents.Winners, plan.Winner{})
			return decode(value, &contents.Winners[len(contents.Winners)-1])
		})
	})
	return contents, err
}
