package table

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/table/expr"
	"github.com/thresh/thresh/internal/task"
)

// byFolder shuffles the rows, so that each folder's come together and in order. A task then has one file open at a time,
// however many folders there are.
func (w *writing) byFolder(rows rows) rows {
	s := flow.NewShuffle[string](rows.Builder, "partition", nil)
	flow.WriteEncoded(s, rows, false, func(_ *task.Attempt, writer *task.ShuffleWriter) func(*format.Batch) {
		router := folderRouter{writing: w}
		var strip []byte
		return func(b *format.Batch) {
			for row := range b.Len {
				router.spell(b, row)
				strip = appendPackedRow(memory.Emptied(strip), b.Columns, row)
				writer.Add(router.name, strip)
			}
		}
	})
	return unpack(flow.ReadShuffle(s, (&ranking{}).reduce), len(w.columns), 0)
}

// folderRouter finds the Hive folders of rows.
type folderRouter struct {
	*writing
	name []byte
}

// route cuts a batch into the runs of rows that share a folder.
func (r *folderRouter) route(b *format.Batch) iter.Seq2[string, expr.Selection] {
	return func(yield func(string, expr.Selection) bool) {
		start, folder := 0, ""
		for row := 0; row < b.Len && r.folders != nil; row++ {
			if r.spell(b, row); string(r.name) == folder {
				continue
			} else if row > 0 && !yield(folder, everyRow[start:row]) {
				return
			}
			start, folder = row, string(r.name)
		}
		yield(folder, everyRow[start:b.Len])
	}
}

// spell makes r.name the folder of a row.
func (r *folderRouter) spell(b *format.Batch, row int) {
	r.name = r.name[:0]
	for i, place := range r.folders {
		if i > 0 {
			r.name = append(r.name, '/')
		}
		c := r.columns[place]
		isHidden := strings.HasPrefix(c.name, "_") || strings.HasPrefix(c.name, ".") || strings.HasPrefix(c.name, "part-")
		r.name = append(appendFolderText(r.name, c.name, isHidden), '=')
		if text := c.text(b.Columns[place][row]); text == "" {
			r.name = append(r.name, format.HiveNull...)
		} else {
			r.name = appendFolderText(r.name, text, text == format.HiveNull)
		}
	}
}

// appendFolderText gives percent escapes to the characters that Hive does, and to those that no file's name should have.
func appendFolderText(dst []byte, text string, escapeFirst bool) []byte {
	for at := 0; at < len(text); {
		char, size := utf8.DecodeRuneInString(text[at:])
		if at == 0 && escapeFirst || char == utf8.RuneError || unicode.IsControl(char) || strings.ContainsRune(`"#%'*/:=?\[]^{}<>|`, char) {
			for _, c := range []byte(text[at : at+size]) {
				dst = fmt.Appendf(dst, "%%%02X", c)
			}
		} else {
			dst = append(dst, text[at:at+size]...)
		}
		at += size
	}
	return dst
}
