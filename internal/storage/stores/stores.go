// Package stores is the table of the stores that a Thresh program can reach by URL.
//
// It is apart from package storage because importing it links every store's client library, which a lab program does
// without.
package stores

import (
	"context"

	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/s3"
)

// table has a row for each store. scratch is a local folder where a store may keep temporary files.
func table(scratch string) storage.Stores {
	return storage.Stores{
		storage.S3Scheme: func(ctx context.Context) (storage.Reader, error) { return s3.New(ctx, scratch) },
	}
}

// Flags are checked before a job has any FS, so storage.IsURL must know the schemes from the start.
func init() {
	for scheme := range table("") {
		storage.RegisterScheme(scheme)
	}
}

// All returns an FS of the local files and of every store in the table.
func All(scratch string) storage.FS { return storage.Route(storage.Local{}, table(scratch)) }
