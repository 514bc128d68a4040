package script

import (
	"bytes"

	"github.com/thresh/thresh/internal/memory"
)

// lineCutter cuts blocks into lines, which end in LF.
type lineCutter struct {
	use func(line []byte)
	max int // of a line that spans blocks, the rest is dropped

	begun      []byte
	long       memory.Block // holds begun once that is long, so that it is not copied over and over as it grows
	lines      int64
	overflowed bool
}

func (l *lineCutter) write(block []byte) {
	for {
		end := bytes.IndexByte(block, '\n')
		if end < 0 {
			l.keep(block)
			return
		}
		if len(l.begun) == 0 {
			l.lines++
			l.use(block[:end])
		} else {
			l.keep(block[:end])
			l.flush()
		}
		block = block[end+1:]
	}
}

func (l *lineCutter) keep(text []byte) {
	if room := l.max - len(l.begun); len(text) > room {
		text, l.overflowed = text[:room], true
	}
	if len(l.begun)+len(text) > memory.LongRecord && l.long == nil {
		const most = 1 << 30
		memory.MakeRoom()
		l.long, _ = memory.Map(min(l.max, most)) // if that is refused, the heap will do
		l.begun = append(l.long[:0], l.begun...)
	}
	l.begun = append(l.begun, text...)
}

// flush ends a line that has begun.
func (l *lineCutter) flush() {
	if line := l.begun; len(line) > 0 {
		l.begun = line[:0]
		l.lines++
		l.use(line)
		l.release()
	}
}

// release frees the memory of a long line.
func (l *lineCutter) release() {
	if l.long != nil {
		memory.Unmap(l.long)
		l.long, l.begun = nil, nil
	}
}

// cutAtCR cuts lines further, so that CRLF and a lone CR end one too.
func cutAtCR(use func(line []byte)) func(line []byte) {
	return func(line []byte) {
		for {
			end := bytes.IndexByte(line, '\r')
			if end < 0 {
				use(line)
				return
			}
			if use(line[:end]); end == len(line)-1 {
				return
			}
			line = line[end+1:]
		}
	}
}
