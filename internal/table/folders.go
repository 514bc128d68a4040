package table

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/table/expr"
)

// folderRouter sorts the rows of a batch into Hive folders.
type folderRouter struct {
	*writing
	name []byte
}

// route lists the folders of a batch in the order that they first come, each with its rows.
func (r *folderRouter) route(b *format.Batch) iter.Seq2[string, expr.Selection] {
	return func(yield func(string, expr.Selection) bool) {
		if r.folders == nil {
			yield("", everyRow[:b.Len])
			return
		}
		var names []string
		var rows []expr.Selection
		places := map[string]int{}
		for row := range b.Len {
			r.spell(b, row)
			place, known := places[string(r.name)]
			if !known {
				place, names, rows = len(names), append(names, string(r.name)), append(rows, nil)
				places[names[place]] = place
			}
			rows[place] = append(rows[place], uint16(row))
		}
		for i, name := range names {
			if !yield(name, rows[i]) {
				return
			}
		}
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
