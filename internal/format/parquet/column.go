package parquet

import (
	"bytes"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
)

const (
	pageBytes   = 128 << 10
	pageEntries = 32 << 10
	// A chunk's dictionary is given up at this size, or sooner if its values seldom repeat.
	dictionaryBytes = 256 << 10
	entryOverhead   = 48 // in a map
	enoughToTell    = 1 << 10
	// longestBound keeps long strings out of the footer.
	longestBound = 64
)

// column writes one leaf of a row group.
type column struct {
	leaf  *Field
	plain bool // its cells are plain text, and not in the spelling of package cell
	pool  *Pool

	openPage
	pages [][]byte // finished, in the pool's memory
	meta  pq.ColumnMetaData

	// A cell that is in the dictionary need not be parsed again.
	dictionary     map[string]int32 // nil once it has been given up
	dictionaryPage []byte
	dictionarySize int32
	least, most    []byte
	unbounded      bool // a value has no place in their order
}

// openPage is the entries that are in no finished page.
type openPage struct {
	defined, repeats []uint8
	indexes          []int32 // while there is a dictionary,
	values           []byte  // and after that
	nulls            int64
}

// reset starts a row group.
func (c *column) reset() {
	*c = column{leaf: c.leaf, plain: c.plain, pool: c.pool, openPage: c.openPage}
	c.meta = pq.ColumnMetaData{Type: c.leaf.physical, PathInSchema: c.leaf.path, Codec: c.pool.codec, Encoding: []pq.Encoding{pq.Plain, pq.RLE}}
	if c.leaf.physical != pq.Boolean {
		c.dictionary = map[string]int32{}
	}
}

// held is about how much of the heap it takes.
func (c *column) held() (open, dictionary int) {
	return 2*len(c.defined) + 4*len(c.indexes) + len(c.values), 2*len(c.dictionaryPage) + entryOverhead*len(c.dictionary)
}

func (c *column) addNull(defined, repeats uint8) {
	c.defined, c.repeats, c.nulls = append(c.defined, defined), append(c.repeats, repeats), c.nulls+1
}

// add adds a cell that is not empty.
func (c *column) add(value string, repeats uint8) (err error) {
	if c.defined = append(c.defined, c.leaf.defined); c.leaf.repeats > 0 {
		c.repeats = append(c.repeats, repeats)
	}
	if c.dictionary == nil {
		c.values, err = c.appendValue(c.values, value)
		return err
	}
	index, known := c.dictionary[value]
	if !known {
		if c.dictionaryPage, err = c.appendValue(c.dictionaryPage, value); err != nil {
			return err
		}
		index, c.dictionarySize = c.dictionarySize, c.dictionarySize+1
		c.dictionary[strings.Clone(value)] = index
	}
	c.indexes = append(c.indexes, index)
	return nil
}

// appendValue appends a cell in the PLAIN encoding, or nothing if it fails.
func (c *column) appendValue(dst []byte, value string) ([]byte, error) {
	leaf, start, text := c.leaf, len(dst), value
	if leaf.width == 0 {
		dst = append(dst, 0, 0, 0, 0)
	}
	if !c.plain && value[0] == '"' {
		if text = cell.Text(value); leaf.Kind == JSON {
			text = value + `"`
		}
	}
	rawStart := len(dst)
	dst, err := leaf.parse(dst, text)
	if err != nil {
		return dst[:start], unfit(leaf, text, err)
	}
	raw := dst[rawStart:]
	if leaf.width == 0 {
		le.PutUint32(dst[start:], uint32(len(raw)))
	}
	switch {
	case leaf.less == nil || c.unbounded:
	case len(raw) > longestBound || leaf.Kind == Float && math.IsNaN(floatOf(raw)):
		c.unbounded = true
	case c.least == nil:
		c.least, c.most = append([]byte{}, raw...), append([]byte{}, raw...)
	case leaf.less(raw, c.least):
		c.least = append(c.least[:0], raw...)
	case leaf.less(c.most, raw):
		c.most = append(c.most[:0], raw...)
	}
	return dst, nil
}

// tidy follows each batch, so that a page holds whole rows.
func (c *column) tidy() {
	if _, held := c.held(); held > 3*dictionaryBytes || c.dictionarySize > enoughToTell && c.isMostlyNew(9) {
		c.dropDictionary()
	}
	if len(c.values) >= pageBytes || len(c.defined) >= pageEntries {
		c.finishPage()
	}
}

// isMostlyNew reports whether more than so many entries in ten have added to the dictionary.
func (c *column) isMostlyNew(inTen int64) bool {
	return 10*int64(c.dictionarySize) > inTen*(c.meta.NumValues+int64(len(c.defined)))
}

// dropDictionary has the chunk's later pages hold their values themselves.
func (c *column) dropDictionary() {
	if c.dictionary != nil {
		c.finishPage()
		c.dictionary = nil
	}
}

func (c *column) finishPage() {
	if len(c.defined) == 0 {
		return
	}
	p := c.pool
	data := pq.DataPageHeader{NumValues: int32(len(c.defined)), DefinitionLevelEncoding: pq.RLE, RepetitionLevelEncoding: pq.RLE}
	data.Statistics.NullCount = c.nulls
	p.page = p.appendLevels(p.appendLevels(p.page[:0], c.repeats, c.leaf.repeats), c.defined, c.leaf.defined)
	switch {
	case len(c.indexes) > 0:
		p.encoded, _ = new(rle.DictionaryEncoding).EncodeInt32(p.encoded[:0], c.indexes) // it cannot fail
		p.page, data.Encoding = append(p.page, p.encoded...), pq.RLEDictionary
	case c.leaf.physical == pq.Boolean:
		for eight := range slices.Chunk(c.values, 8) {
			var packed byte
			for i, bit := range eight {
				packed |= bit << i
			}
			p.page = append(p.page, packed)
		}
	default:
		p.page = append(p.page, c.values...)
	}
	c.pages = append(c.pages, c.pack(pq.PageHeader{Type: pq.DataPage, DataPageHeader: thrift.New(data)}, p.page))
	c.meta.NumValues += int64(len(c.defined))
	c.meta.Statistics.NullCount += c.nulls
	if c.openPage = (openPage{c.defined[:0], c.repeats[:0], c.indexes[:0], c.values[:0], 0}); cap(c.values) > memory.LongRecord {
		c.openPage = openPage{}
	}
}

func (p *Pool) appendLevels(dst []byte, levels []uint8, highest uint8) []byte {
	if highest == 0 {
		return dst
	}
	p.encoded, _ = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(p.encoded[:0], levels) // the width is valid
	return append(le.AppendUint32(dst, uint32(len(p.encoded))), p.encoded...)
}

// pack returns a page as it is stored.
func (c *column) pack(header pq.PageHeader, page []byte) []byte {
	p := c.pool
	p.packed = p.compress(p.packed, page)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(page)), int32(len(p.packed)), int32(crc32.ChecksumIEEE(p.packed))
	encoded, _ := thrift.Marshal(new(thrift.CompactProtocol), &header) // it writes to memory
	c.meta.TotalUncompressedSize += int64(len(encoded) + len(page))
	c.meta.TotalCompressedSize += int64(len(encoded) + len(p.packed))
	return append(append(p.take(len(encoded)+len(p.packed)), encoded...), p.packed...)
}

// finish returns the chunk's pages, and its entry in the footer, given where in the file it will start.
func (c *column) finish(offset int64) ([][]byte, pq.ColumnChunk) {
	c.finishPage()
	if c.meta.DataPageOffset = offset; c.dictionarySize > 0 {
		header := pq.DictionaryPageHeader{NumValues: c.dictionarySize, Encoding: pq.Plain}
		c.pages = slices.Insert(c.pages, 0, c.pack(pq.PageHeader{Type: pq.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, c.dictionaryPage))
		c.meta.DictionaryPageOffset, c.meta.DataPageOffset = offset, offset+int64(len(c.pages[0]))
		c.meta.Encoding = append(c.meta.Encoding, pq.RLEDictionary)
	}
	if !c.unbounded && len(c.least) > 0 {
		if c.leaf.Kind == Float { // a bound of zero must take in both zeros
			setSignOfZero(c.least, 0x80)
			setSignOfZero(c.most, 0)
		}
		c.meta.Statistics.MinValue, c.meta.Statistics.MaxValue = bytes.Clone(c.least), bytes.Clone(c.most)
	}
	return c.pages, pq.ColumnChunk{MetaData: c.meta}
}

func setSignOfZero(raw []byte, sign byte) {
	if floatOf(raw) == 0 {
		raw[len(raw)-1] = sign
	}
}
