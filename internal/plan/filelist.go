package plan

import (
	"iter"
	"slices"
	"strings"
)

// FileList is an immutable list of files, in far less memory than a []File. A file costs 40 bytes, its version, and
// its name below the folder that was listed. There is no pointer for each file, so the garbage collector has next to
// nothing to scan. A File is made only when one is asked for.
//
// The zero FileList is empty. Copies, and lists made from other lists, share the files' data.
type FileList struct {
	pages []filePage
	// order says which files are in the list, and where. Sorting and filtering change only this.
	order []fileRef
}

// fileRef is the place of a file in a list's pages.
type fileRef struct{ page, entry uint32 }

// filePage holds files whose names start alike, and whose paths do. A file's Name is namePrefix and then its tail, and
// its Path is pathPrefix and then the same tail.
type filePage struct {
	namePrefix, pathPrefix string
	text                   string // the tail and then the version of each entry, back to back
	entries                []fileEntry
}

// fileEntry is a File without its strings. Its tail starts in the page's text where the version before it ends.
type fileEntry struct {
	size, changeTime    int64
	inode               uint64
	tailEnd, versionEnd uint32
}

// FileListOf returns a list of the given files.
func FileListOf(files ...File) FileList {
	var b FileListBuilder
	b.Add(files...)
	return b.Finish()
}

// ConcatFileLists returns the files of the lists, one list after another.
func ConcatFileLists(lists ...FileList) FileList {
	if len(lists) == 1 {
		return lists[0]
	}
	files := 0
	for _, l := range lists {
		files += l.Len()
	}
	all := FileList{order: make([]fileRef, 0, files)}
	for _, l := range lists {
		for _, ref := range l.order {
			all.order = append(all.order, fileRef{uint32(len(all.pages)) + ref.page, ref.entry})
		}
		all.pages = append(all.pages, l.pages...)
	}
	return all
}

// Len is the number of files.
func (l FileList) Len() int { return len(l.order) }

// At returns file i. It allocates the path.
func (l FileList) At(i int) File {
	ref := l.order[i]
	page := &l.pages[ref.page]
	entry, tail := &page.entries[ref.entry], page.tail(ref.entry)
	f := File{
		Path: page.pathPrefix + tail, Size: entry.size, Version: page.text[entry.tailEnd:entry.versionEnd],
		Inode: entry.inode, ChangeTime: entry.changeTime,
	}
	if strings.HasSuffix(page.pathPrefix, page.namePrefix) { // the usual case, which saves an allocation
		f.Name = f.Path[len(page.pathPrefix)-len(page.namePrefix):]
	} else {
		f.Name = page.namePrefix + tail
	}
	return f
}

// Size is At(i).Size, without the allocation.
func (l FileList) Size(i int) int64 {
	ref := l.order[i]
	return l.pages[ref.page].entries[ref.entry].size
}

// All yields each file with its index, in order.
func (l FileList) All() iter.Seq2[int, File] {
	return func(yield func(int, File) bool) {
		for i := range l.order {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

// Contains reports whether any file matches.
func (l FileList) Contains(matches func(File) bool) bool {
	for _, f := range l.All() {
		if matches(f) {
			return true
		}
	}
	return false
}

// Filter returns the files whose indexes keep accepts.
func (l FileList) Filter(keep func(i int) bool) FileList {
	kept := FileList{pages: l.pages, order: make([]fileRef, 0, len(l.order))}
	for i, ref := range l.order {
		if keep(i) {
			kept.order = append(kept.order, ref)
		}
	}
	return kept
}

// WithNamePrefix returns the same files, with prefix put before each Name.
func (l FileList) WithNamePrefix(prefix string) FileList {
	l.pages = slices.Clone(l.pages)
	for i := range l.pages {
		l.pages[i].namePrefix = prefix + l.pages[i].namePrefix
	}
	return l
}

// compareNames allocates nothing for files of one folder, whose pages all have the same namePrefix.
func compareNames(pages []filePage, x, y fileRef) int {
	p, q := &pages[x.page], &pages[y.page]
	if p.namePrefix == q.namePrefix {
		return strings.Compare(p.tail(x.entry), q.tail(y.entry))
	}
	return strings.Compare(p.namePrefix+p.tail(x.entry), q.namePrefix+q.tail(y.entry))
}

func (p *filePage) tail(entry uint32) string {
	var start uint32
	if entry > 0 {
		start = p.entries[entry-1].versionEnd
	}
	return p.text[start:p.entries[entry].tailEnd]
}

// filesPerPage bounds what is copied as a list grows. With one array for all files, the old copy and the new would
// both be in memory each time that it grew.
const filesPerPage = 1024

// FileListBuilder gathers files for a FileList. The zero FileListBuilder is empty. It is not for concurrent use.
type FileListBuilder struct {
	pages []filePage // those that are finished

	// The page that is being filled. Its prefixes mean nothing while it has no entries.
	namePrefix, pathPrefix string
	text                   []byte
	entries                []fileEntry
}

// Add appends files. It takes any, but is compact only for those that follow others from the same listing of a folder.
func (b *FileListBuilder) Add(files ...File) {
	for _, f := range files {
		tail, fits := b.tailOf(f)
		if !fits {
			b.finishPage()
			tail = commonSuffix(f.Name, f.Path)
			b.namePrefix, b.pathPrefix = strings.TrimSuffix(f.Name, tail), strings.TrimSuffix(f.Path, tail)
		}
		b.text = append(append(b.text, tail...), f.Version...)
		b.entries = append(b.entries, fileEntry{
			size: f.Size, changeTime: f.ChangeTime, inode: f.Inode,
			tailEnd: uint32(len(b.text) - len(f.Version)), versionEnd: uint32(len(b.text)),
		})
	}
}

// tailOf returns f's tail in the page that is being filled, if f can go there.
func (b *FileListBuilder) tailOf(f File) (tail string, fits bool) {
	tail, nameFits := strings.CutPrefix(f.Name, b.namePrefix)
	pathTail, pathFits := strings.CutPrefix(f.Path, b.pathPrefix)
	hasRoom := 0 < len(b.entries) && len(b.entries) < filesPerPage
	return tail, hasRoom && nameFits && pathFits && tail == pathTail
}

func commonSuffix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return a[len(a)-n:]
}

// finishPage copies the page to memory of its own size, and keeps the buffers for the next.
func (b *FileListBuilder) finishPage() {
	if len(b.entries) > 0 {
		b.pages = append(b.pages, filePage{b.namePrefix, b.pathPrefix, string(b.text), slices.Clone(b.entries)})
		b.text, b.entries = b.text[:0], b.entries[:0]
	}
}

// Finish returns the files in the order that they were added, and leaves b empty.
func (b *FileListBuilder) Finish() FileList {
	b.finishPage()
	files := 0
	for _, page := range b.pages {
		files += len(page.entries)
	}
	l := FileList{pages: b.pages, order: make([]fileRef, 0, files)}
	for p, page := range l.pages {
		for entry := range page.entries {
			l.order = append(l.order, fileRef{uint32(p), uint32(entry)})
		}
	}
	*b = FileListBuilder{}
	return l
}

// FinishSorted is Finish, with the files in byte order of Name.
func (b *FileListBuilder) FinishSorted() FileList {
	l := b.Finish()
	slices.SortFunc(l.order, func(x, y fileRef) int { return compareNames(l.pages, x, y) })
	return l
}
