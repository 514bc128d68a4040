package format

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const (
	utf8Mark    = "\xef\xbb\xbf"
	longestMark = 4
	replacement = "\uFFFD"
)

// encoding is nil when bytes are to stay as they are.
func (o Options) encoding() (encoding.Encoding, error) {
	if o.Encoding == "" {
		return nil, nil
	}
	enc, err := htmlindex.Get(o.Encoding)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: try a name like latin1, windows-1251, shift_jis or utf-16le", o.Encoding)
	}
	return enc, nil
}

// byteOrderMark returns the length of the mark that head starts with, and the encoding that then holds. A mark
// overrules the encoding that was named.
func byteOrderMark(head string, named encoding.Encoding) (int, encoding.Encoding) {
	switch {
	case strings.HasPrefix(head, "\xff\xfe\x00\x00"): // which UTF-16's mark is the start of
		return 4, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(head, "\x00\x00\xfe\xff"):
		return 4, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(head, "\xff\xfe"):
		return 2, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(head, "\xfe\xff"):
		return 2, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(head, utf8Mark):
		return len(utf8Mark), nil
	}
	return 0, named
}

// decode turns r into UTF-8, and fails where it is not text in that encoding.
func decode(r io.Reader, enc encoding.Encoding, name string) io.Reader {
	spelling, _ := enc.NewEncoder().Bytes([]byte(replacement)) // most encodings have none
	var decoder transform.Transformer = enc.NewDecoder()
	if table, ok := enc.(*charmap.Charmap); ok {
		decoder = byteDecoder{table: table}
	}
	return transform.NewReader(r, &strictDecoder{Transformer: decoder, enc: enc, name: name, spelling: spelling})
}

// byteDecoder decodes an encoding of one byte a character. A byte from 0x80 to 0x9F that has no other meaning is the
// control character of that number, as in ISO 8859 and the WHATWG Encoding Standard; x/text leaves those undefined.
type byteDecoder struct {
	transform.NopResetter
	table *charmap.Charmap
}

func (d byteDecoder) Transform(dst, src []byte, _ bool) (nDst, nSrc int, err error) {
	const lastControl = 0x9f
	for i, c := range src {
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, i, transform.ErrShortDst
		}
		char := rune(c)
		if c >= utf8.RuneSelf {
			if decoded := d.table.DecodeByte(c); decoded != utf8.RuneError || c > lastControl {
				char = decoded
			}
		}
		nDst += utf8.EncodeRune(dst[nDst:], char)
	}
	return nDst, len(src), nil
}

// strictDecoder fails where x/text would quietly put U+FFFD for what it cannot decode.
type strictDecoder struct {
	transform.Transformer
	enc      encoding.Encoding
	name     string
	spelling []byte // of a U+FFFD that is really in the text
	offset   int64
}

func (d *strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	replaced := bytes.Count(dst[:nDst], []byte(replacement))
	if replaced > 0 && (len(d.spelling) == 0 || replaced > bytes.Count(src[:nSrc], d.spelling)) {
		return 0, 0, damagef(d.name, "the text between offsets %d and %d is not valid %v; check --encoding",
			d.offset, d.offset+int64(nSrc), encodingName(d.enc))
	}
	d.offset += int64(nSrc)
	return nDst, nSrc, err
}

func encodingName(enc encoding.Encoding) string {
	if name, err := htmlindex.Name(enc); err == nil {
		return name
	}
	return "utf-32" // the one encoding here that is not in that index
}
