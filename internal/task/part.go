package task

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/output"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
	"github.com/thresh/thresh/internal/storage"
)

const partBuffer = storage.WriteSize

// Part is one file of a sink. An encoder adds a record to its Output, and EndRecord follows each. The file is staged
// under a name of the attempt's own, and gets its real one only if the attempt wins and the job commits.
type Part struct {
	format.Output
	// Footer, if it is set, is called after the last record, and may add to the Output.
	Footer func() error

	attempt *Attempt
	spec    output.PartSpec
	number  int
	file    *output.PartWriter // nil until there is something to write
	held    *shuffle.Spool     // in a helper, it takes the place of the file
	records int64
	written int64
	// flushAt is the length of Buffer from which EndRecord has more to do than count. If it is zero, it always has.
	flushAt int

	counted  int64       // of the records, those in the attempt's stats
	siblings *SinkWriter // nil unless the part is in a subfolder
	noted    int         // how much of Buffer the siblings know of
}

func (a *Attempt) newPart(sink int, name string, number int) *Part {
	to := &a.env.Plan.Sinks[sink]
	spec := output.PartSpec{
		Sink: sink, Name: name, Attempt: a.ID(),
		Staging:    cmp.Or(a.env.Plan.Staging[sink], a.env.Scratch),
		Durability: storage.Durability(to.Path != "" || to.Kept != 0 && a.env.Plan.Resumable),
	}
	return &Part{attempt: a, spec: spec, number: number}
}

// EndRecord counts the record that was added to the part's Output, or fails the attempt with the error of adding it.
func (p *Part) EndRecord(err error) {
	if p.records++; len(p.Buffer) >= p.flushAt || err != nil {
		p.flush(err)
	}
}

// EndRecords is EndRecord for any number of them, even none.
func (p *Part) EndRecords(count int, err error) {
	p.records += int64(count) - 1
	p.EndRecord(err)
}

// Stream returns a writer that passes bytes on as they come, for a format that may write to a part at any time.
func (p *Part) Stream() io.Writer { return streamWriter{p} }

type streamWriter struct{ *Part }

func (p streamWriter) Write(data []byte) (int, error) {
	n, err := p.Output.Write(data)
	p.EndRecords(0, nil)
	return n, err
}

// Size is how many bytes the part has been given, before any compression.
func (p *Part) Size() int64 { return p.written + int64(len(p.Buffer)) }

func (p *Part) flush(err error) {
	switch p.attempt.FailRecord(err); {
	case p.attempt.Failed():
		p.Buffer = p.Buffer[:0]
	case p.siblings != nil:
		p.siblings.noteBuffered(p)
	default:
		n := len(p.Buffer) &^ (partBuffer - 1)
		p.attempt.Fail(p.write(p.Buffer[:n]))
		if rest := p.Buffer[n:]; n > memory.LongRecord {
			p.Buffer = bytes.Clone(rest)
		} else {
			p.Buffer = append(p.Buffer[:0], rest...)
		}
	}
}

// directWriter writes to a part's file, after what is buffered. Its failure is the attempt's, whoever swallows it.
type directWriter struct{ *Part }

func (p directWriter) Write(data []byte) (int, error) {
	err := p.write(p.Buffer)
	if p.Buffer = p.Buffer[:0]; err == nil {
		err = p.write(data)
	}
	if p.attempt.Fail(err); err != nil {
		return 0, err
	}
	return len(data), nil
}

// write adds data to the file, which it creates if need be.
func (p *Part) write(data []byte) (err error) {
	a := p.attempt
	if err := a.Pulse(); err != nil {
		return err
	}
	if p.held != nil {
		return p.held.Add(data)
	}
	if p.file == nil {
		if p.file, err = output.CreatePart(a.ctx, a.env.FS, p.spec); err != nil {
			return err
		}
		a.Defer(p.file.Abort)
	}
	switch sink := &a.env.Plan.Sinks[p.spec.Sink]; {
	case p == a.rejected:
	case sink.IsOutput():
		a.stats.BytesOut += int64(len(data))
		a.stats.RecordsOut, p.counted = a.stats.RecordsOut+p.records-p.counted, p.records
	case sink.Collected:
		if a.collected += len(data); a.collected > plan.MaxAnswer {
			return &protocol.Failure{Message: plan.TooLarge(sink.Place).Error(), Permanent: true}
		}
	}
	if p.written += int64(len(data)); len(data) > 0 {
		_, err = p.file.Write(data)
	}
	return err
}

// finish completes the file and adds it to the attempt's result, unless the attempt has failed.
func (p *Part) finish() {
	a := p.attempt
	if a.err == nil && p.Footer != nil {
		a.Fail(p.Footer())
	}
	if a.Fail(p.write(p.Buffer)); a.err != nil {
		return
	}
	if p.held != nil {
		a.Fail(p.held.Seal())
		return
	}
	part, err := p.file.Finish(p.records)
	if err == nil && a.env.Plan.Staging[part.Sink] == "" {
		part.Staged, err = p.deliver(part.Staged)
	}
	a.Fail(err)
	if sink := &a.env.Plan.Sinks[p.spec.Sink]; sink.IsOutput() && p != a.rejected {
		if a.stats.StoredOut += part.Bytes; p.spec.Compression != "" || sink.Table.Format == plan.Parquet {
			a.stats.CompressedOut += part.Bytes
		}
	}
	a.result.Parts, p.Buffer = append(a.result.Parts, part), nil
}

// deliver moves a part to a coordinator that shares no folder with this worker.
func (p *Part) deliver(path string) (string, error) {
	a := p.attempt
	defer a.env.FS.RemoveAll(context.WithoutCancel(a.ctx), path) //nolint:errcheck // else it goes with the scratch folder
	contents, err := a.env.FS.Open(a.ctx, plan.File{Name: path, Path: path}, 0, storage.ToEnd)
	if err != nil {
		return "", err
	}
	defer contents.Close()
	return a.env.Coordinator.Deliver(a.ctx, a.ID(), len(a.result.Parts), contents) // p.number is unique only within its sink
}

// AddFile puts a file beside the parts of the job's first sink, as it is, if the attempt wins.
func (o *Outputs) AddFile(name string, contents io.Reader) error {
	p := o.Attempt.newPart(0, name, 0)
	p.Direct = directWriter{p}
	if _, err := io.Copy(&p.Output, contents); err != nil {
		return err
	}
	p.finish()
	return o.Attempt.err
}
