package driver

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

const shipmentPage = 1 << 20

// shipment is the files that a job sends to its workers, copied once, so that all see the same version of them.
type shipment struct {
	path, digest string
}

func (j *job) packShipment(ctx context.Context) error {
	if j.Ship == nil {
		return nil
	}
	path := storage.Join(j.scratch.Path, "shipment")
	out, err := j.fs.Create(ctx, path, storage.Scratch)
	if err != nil {
		return err
	}
	defer out.Abort()
	digest := xxh3.New()
	buffered := bufio.NewWriter(io.MultiWriter(out, digest))
	if err := cmp.Or(j.Ship(ctx, j.fs, buffered), buffered.Flush()); err != nil {
		return err
	}
	j.shipment = shipment{path, hex(digest)}
	return out.Close()
}

func (j *job) shipmentPage(ctx context.Context, offset int64) ([]byte, error) {
	page, err := j.fs.Open(ctx, plan.File{Path: j.shipment.path}, offset, shipmentPage)
	if err != nil {
		return nil, err
	}
	defer page.Close()
	return io.ReadAll(page)
}
