package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

// PartSpec describes one file that an attempt writes.
type PartSpec struct {
	Sink        int
	Staging     string // the folder to write in
	Name        string // the final name without a compression's extension: "en/part-00003", or plan.RejectedName
	Attempt     plan.AttemptID
	Compression Compression
	Durability  storage.Durability
}

// PartWriter writes one part under a name of its attempt's own. It does not buffer. End it with Finish or Abort.
type PartWriter struct {
	ctx     context.Context
	fsys    storage.FS
	staging string
	part    plan.Part // its size, checksum and version are filled in by Finish
	file    storage.Writer
	stored  *digest // every byte for file passes through it, after compression

	method     *method     // nil if uncompressed
	compressor *compressor // nil between members: a compressed part is a series of complete streams
	// A task has many parts open only when it writes to subfolders. Those borrow a compressor for each Write.
	borrows bool
}

// CreatePart starts a part.
func CreatePart(ctx context.Context, fsys storage.FS, spec PartSpec) (*PartWriter, error) {
	if err := spec.Compression.Validate(); err != nil {
		return nil, err
	}
	w := &PartWriter{ctx: ctx, fsys: fsys, staging: spec.Staging, borrows: strings.Contains(spec.Name, "/")}
	name := spec.Name
	if name != plan.RejectedName {
		if err := checkPartName(name); err != nil {
			return nil, err
		}
		if w.method = methods[spec.Compression]; w.method != nil {
			name += w.method.extension
		}
	}
	// Staging is flat, so that no attempt makes or needs a folder of its own.
	staged := fmt.Sprintf("%s-%d-%x", spec.Attempt, spec.Sink, xxh3.HashString128(name).Bytes())
	w.part = plan.Part{Sink: spec.Sink, Name: name, Staged: storage.Join(spec.Staging, staged)}

	err := w.checkWanted()
	if err != nil {
		return nil, err
	}
	if w.file, err = fsys.Create(ctx, w.part.Staged, spec.Durability); err != nil {
		return nil, err
	}
	w.stored = &digest{w: w.file}
	return w, nil
}

// checkWanted keeps a worker that wakes after its job has ended from bringing the output's state folder back.
func (w *PartWriter) checkWanted() error {
	if !isStaging(w.staging) {
		return nil
	}
	_, err := w.fsys.Stat(w.ctx, storage.Join(w.staging, probeName))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is gone: the job has ended, or another has taken its output", w.staging)
	}
	return err
}

func (w *PartWriter) Write(p []byte) (int, error) {
	if w.method == nil {
		return w.stored.Write(p)
	}
	if err := w.startMember(); err != nil {
		return 0, err
	}
	n, err := w.compressor.Write(p)
	if err == nil && w.borrows {
		err = w.endMember()
	}
	return n, err
}

// Suspend frees the file descriptor and the compressor until the next Write. Compressed bytes depend on where it is
// called, and for a part in a subfolder also on where each Write ends.
func (w *PartWriter) Suspend() error {
	if err := w.endMember(); err != nil {
		return err
	}
	return w.file.Suspend()
}

// Finish completes the part. If it fails, the part is gone.
func (w *PartWriter) Finish(records int64) (plan.Part, error) {
	defer w.Abort()
	if w.method != nil && w.stored.bytes == 0 { // an empty file is not a valid compressed one
		if err := w.startMember(); err != nil {
			return plan.Part{}, err
		}
	}
	for _, do := range []func() error{w.endMember, w.stored.failure, w.checkWanted, w.file.Close} {
		if err := do(); err != nil {
			return plan.Part{}, err
		}
	}
	w.part.Bytes, w.part.Records, w.part.Checksum = w.stored.bytes, records, w.stored.checksum()
	if file, err := w.fsys.Stat(w.ctx, w.part.Staged); err == nil { // else the commit reads the part to check it
		w.part.Version = file.Version
	}
	return w.part, nil
}

// Abort removes the part. After Finish it does nothing.
func (w *PartWriter) Abort() {
	w.compressor = nil
	w.file.Abort()
}

func (w *PartWriter) startMember() (err error) {
	if w.compressor == nil {
		w.compressor, err = w.method.start(w.stored)
	}
	return err
}

func (w *PartWriter) endMember() error {
	c := w.compressor
	if c == nil {
		return nil
	}
	w.compressor = nil
	return w.method.end(c)
}

// digest measures what passes through it to w.
type digest struct {
	w     io.Writer
	hash  xxh3.Hasher
	bytes int64
	err   error // the first failure of w
}

func (d *digest) Write(p []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	n, d.err = d.w.Write(p)
	_, _ = d.hash.Write(p[:n]) // never fails
	d.bytes += int64(n)
	return n, d.err
}

func (d *digest) failure() error { return d.err }

func (d *digest) checksum() string { return fmt.Sprintf("xxh3:%016x", d.hash.Sum64()) }
