package format

import (
	"slices"
	"strings"

	"github.com/thresh/thresh/internal/plan"
)

const (
	tarSignatureAt = 257
	// headSize is how much of a file's start holds any signature or byte-order mark.
	headSize = tarSignatureAt + 8
)

// packings is the usual ways in which a file holds text without being text. Each signature has a byte that text has
// not, or is too long to be met by chance.
var packings = []struct {
	name      string
	offset    int
	signature string
	extension string // under which it is decompressed, if any
}{
	{"a tar archive", tarSignatureAt, "ustar\x0000", ""},
	{"a tar archive", tarSignatureAt, "ustar  \x00", ""},
	{"gzip data", 0, "\x1f\x8b\x08", ".gz"},
	{"zstd data", 0, "\x28\xb5\x2f\xfd", ".zst"},
	{"zstd data", 0, "\x50\x2a\x4d\x18", ".zst"},  // a skippable frame, as pzstd starts with
	{"bzip2 data", len("BZh9"), "1AY&SY", ".bz2"}, // after "BZh" and the block size
	{"zlib data", 0, "\x78\x9c", ".deflate"},
	{"zlib data", 0, "\x78\xda", ".deflate"},
	{"lzma data", 0, "\x5d\x00\x00", ""},
	{"xz data", 0, "\xfd7zXZ\x00", ""},
	{"lz4 data", 0, "\x04\x22\x4d\x18", ""},
	{"lzip data", 0, "LZIP\x01", ""},
	{"lzop data", 0, "\x89LZO\x00", ""},
	{"Snappy data", 0, "\xff\x06\x00\x00sNaPpY", ""},
	{"compress (.Z) data", 0, "\x1f\x9d\x90", ""},
	{"a 7z archive", 0, "7z\xbc\xaf\x27\x1c", ""},
	{"a RAR archive", 0, "Rar!\x1a\x07", ""},
	{"a zip archive", 0, "PK\x03\x04", ""},
	{"a workbook", 0, "\xd0\xcf\x11\xe0", ""},
	{"a Parquet table", 0, "PAR1\x15", ""},
	{"an Arrow table", 0, "ARROW1\x00\x00", ""},
	{"an Avro file", 0, "Obj\x01\x04", ""},
	{"a Hadoop SequenceFile", 0, "SEQ\x06", ""},
	{"an SQLite database", 0, "SQLite format 3\x00", ""},
}

// zippedWorkbooks are zip archives that their users do not know as such.
var zippedWorkbooks = []string{".xlsx", ".xlsm", ".ods"}

// Packing says what a file is in place of text, and what to do about it. It is zero for text.
type Packing struct{ Name, Advice string }

// packingOf goes by the first bytes of f, after any decompression.
func packingOf(f plan.File, head string) Packing {
	for _, p := range packings {
		if len(head) < p.offset || !strings.HasPrefix(head[p.offset:], p.signature) || p.extension == ".bz2" && !strings.HasPrefix(head, "BZh") {
			continue
		}
		found := Packing{p.name, "unpack or export it first"}
		if strings.HasPrefix(head, "PAR1") {
			found.Advice = "read it as Parquet, as a table command does with --format parquet"
		}
		if slices.Contains(zippedWorkbooks, Extension(f)) {
			found.Name = "a workbook"
		}
		if p.extension != "" && !IsCompressed(f) {
			found.Advice = "unpack it first, or give it as a file whose name ends in " + p.extension
		}
		return found
	}
	return Packing{}
}

// Packing is that of the file, whatever the range.
func (sc *scanner) Packing() Packing { return sc.packing }

// RefusePacked returns an error unless the file is text, as a table must be.
func (sc *scanner) RefusePacked() error {
	if sc.packing == (Packing{}) {
		return nil
	}
	return dataErrorf("%s: the file seems to be %s, not a table in text: %s", sc.r.File.Name, sc.packing.Name, sc.packing.Advice)
}
