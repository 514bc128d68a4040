package task

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/storage"
)

const (
	partBuffer     = storage.WriteSize
	maxBuffered    = 1 << 20 // by the subfolders of one outlet together
	maxOpenFolders = 4       // a compressor is large, and open files are few
	maxFolders     = 10_000
	maxFolderName  = 255
)

// PartName is the name of a part, before any compression's extension.
func PartName(number int) string { return fmt.Sprintf("part-%05d", number) }

// Outlet is where a stage's code writes to a sink.
type Outlet struct {
	// Lazy leaves out a part that has no records. An outlet that writes to subfolders must be lazy.
	Lazy bool
}

// Parts is an Outlet, open for one attempt: the task's part, or its part in each subfolder.
type Parts struct {
	// Buffer is where the code appends a record, with its line end, before it calls EndRecord or EndRecordIn.
	Buffer []byte

	attempt  *Attempt
	sink     int
	number   int
	lazy     bool
	records  int64 // not yet counted as the file's
	folders  map[string]*partFile
	buffered int // in the folders' own buffers
}

// Outlet returns the parts of an outlet, or nil if the attempt writes none there.
func (a *Attempt) Outlet(outlet *Outlet) *Parts {
	i := slices.Index(a.code.Outlets, outlet)
	if i < 0 {
		return nil
	}
	parts := &Parts{
		attempt: a,
		sink:    a.stage.ToSinks[i],
		number:  a.env.Plan.FirstPart(plan.Edge{Stage: a.Task().Stage, Index: i}) + a.Task().Index,
		lazy:    outlet.Lazy,
		folders: map[string]*partFile{},
	}
	a.outlets = append(a.outlets, parts)
	return parts
}

// EndRecord counts the record that was appended to Buffer.
func (p *Parts) EndRecord() {
	if p.records++; len(p.Buffer) >= partBuffer {
		p.write(len(p.Buffer) &^ (partBuffer - 1))
	}
}

// WriteLine writes a record and a line end, without copying a large one.
func (p *Parts) WriteLine(line []byte) {
	if len(line) < partBuffer {
		p.Buffer = append(p.Buffer, line...)
	} else {
		p.flush()
		p.attempt.Fail(p.folder("").write(line))
	}
	p.Buffer = append(p.Buffer, '\n')
	p.EndRecord()
}

func (p *Parts) flush() { p.write(len(p.Buffer)) }

// write moves the first n bytes of Buffer to the file.
func (p *Parts) write(n int) {
	file := p.folder("")
	file.records += p.records
	p.attempt.stats.RecordsOut += p.records
	p.attempt.Fail(file.write(p.Buffer[:n]))
	p.Buffer, p.records = append(p.Buffer[:0], p.Buffer[n:]...), 0
}

// EndRecordIn moves the record in Buffer to the part in a subfolder. An outlet uses either this or EndRecord.
func (p *Parts) EndRecordIn(folder string) {
	file := p.folders[folder]
	if file == nil {
		if err := p.checkFolder(folder); err != nil {
			p.attempt.FailRecord(&protocol.Failure{Message: fmt.Sprintf("subfolder %q: %v", folder, err), Permanent: true})
			return
		}
		file = p.folder(strings.Clone(folder))
	}
	file.buffer = append(file.buffer, p.Buffer...)
	file.records++
	p.attempt.stats.RecordsOut++
	p.buffered += len(p.Buffer)
	p.Buffer = p.Buffer[:0]
	if p.buffered < maxBuffered {
		return
	}
	for _, file := range p.folders {
		p.attempt.Fail(file.flush(len(p.folders) > maxOpenFolders))
	}
	p.buffered = 0
}

func (p *Parts) checkFolder(folder string) error {
	if len(p.folders) == maxFolders {
		return fmt.Errorf("a task may write to at most %d subfolders", maxFolders)
	}
	for name := range strings.SplitSeq(folder, "/") {
		switch {
		case name == "":
			return errors.New("a name is empty")
		case name[0] == '.' || name[0] == '_' || strings.HasPrefix(name, "part-"):
			return errors.New(`a name may not start with ".", "_" or "part-"`)
		case len(name) > maxFolderName:
			return fmt.Errorf("a name is longer than %d bytes", maxFolderName)
		case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, `\`):
			return errors.New("a name must be UTF-8, without control characters or backslashes")
		}
	}
	return nil
}

// folder returns the part in a subfolder, or for "" the one at the top.
func (p *Parts) folder(folder string) *partFile {
	if file := p.folders[folder]; file != nil {
		return file
	}
	a, name := p.attempt, PartName(p.number)
	if folder != "" {
		name = folder + "/" + name
	}
	sink := &a.env.Plan.Sinks[p.sink]
	file := a.newPartFile(p.sink, name, p.number)
	if sink.Path != "" { // stdout gets the header once, from the coordinator
		file.spec.Compression = a.Settings().Compression
		file.buffer = append(file.buffer, sink.Header...)
	}
	p.folders[folder] = file
	return file
}

func (a *Attempt) closeOutlets() error {
	var files []*partFile
	for _, p := range a.outlets {
		if len(p.Buffer) > 0 || p.records > 0 || !p.lazy {
			p.flush()
		}
		for _, folder := range slices.Sorted(maps.Keys(p.folders)) {
			files = append(files, p.folders[folder])
		}
	}
	if a.rejected != nil {
		files = append(files, a.rejected)
	}
	for _, file := range files {
		if err := a.Pulse(); err != nil {
			return err
		}
		part, err := file.finish()
		if err != nil {
			return err
		}
		a.result.Parts = append(a.result.Parts, part)
	}
	return a.err
}
