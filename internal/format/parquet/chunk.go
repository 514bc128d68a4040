package parquet

import (
	"bytes"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/memory"
)

// chunk reads one leaf of a row group, a page at a time. An entry is a value, or a null or an empty list in its place.
type chunk struct {
	reader *Reader
	leaf   *Field
	codec  pq.CompressionCodec

	offset, end int64  // of the bytes that are left. Some writers give too early an end, so it only limits reading ahead
	ahead       []byte // what has been read from offset on
	buffer      []byte // holds that
	unread      int64  // the entries of the pages that are left

	// These are of the current page.
	page        []byte
	entry, size int     // the next, and how many there are
	defined     []uint8 // the entries' levels; empty if all are the highest
	repeats     []uint8
	values      values
	value       int  // the next of those
	indexed     bool // they are in indexes instead
	indexes     hybrid

	dictionary dictionary
}

func (c *chunk) start(meta *chunkMeta) {
	c.codec, c.offset, c.unread = meta.MetaData.Codec, startOf(meta), meta.MetaData.NumValues
	c.end, c.ahead, c.entry, c.size = c.offset+meta.MetaData.TotalCompressedSize, nil, 0, 0
	c.dictionary.page = c.dictionary.reset()
}

// more makes sure that the current page has an entry left, and reports false at the end of the chunk.
func (c *chunk) more() bool {
	for c.entry == c.size && c.unread > 0 {
		c.nextPage()
	}
	return c.entry < c.size
}

// look reads at least so many bytes ahead, or as many as there are, and reports whether that has brought any.
func (c *chunk) look(least int) bool {
	have := len(c.ahead)
	size := int(min(max(int64(least), min(int64(c.reader.readAhead), c.end-c.offset)), c.reader.footer.start-c.offset))
	if size <= have {
		return false
	}
	c.buffer = slices.Grow(append(c.buffer[:0], c.ahead...), size-have)
	c.ahead = c.buffer[:size]
	readFull(c.reader.file, c.ahead[have:], c.offset+int64(have))
	return true
}

func (c *chunk) readHeader() (header pq.PageHeader) {
	const longest = 16 << 20 // with its statistics
	for {
		from := new(thrift.CompactProtocol).NewReaderFromBytes(c.ahead)
		header = pq.PageHeader{}
		err := thrift.NewDecoder(from).Decode(&header)
		if err == nil {
			c.ahead, c.offset = c.ahead[from.BytesRead():], c.offset+int64(from.BytesRead())
			return header
		}
		if len(c.ahead) > longest || !c.look(4*len(c.ahead)+1) {
			check(damagef("a page of column %q has no header that can be decoded", c.leaf.Name))
		}
	}
}

// readBody returns bytes that last until any chunk reads again.
func (c *chunk) readBody(header *pq.PageHeader) (body []byte) {
	size, r := int(header.CompressedPageSize), c.reader
	r.footer.checkSize("a page", int64(header.UncompressedPageSize))
	if size < 0 || int64(size) > r.footer.start-c.offset || int64(size) > 2*r.footer.limit+1024 {
		check(damagef("a page of column %q has a wrong size", c.leaf.Name))
	}
	if size <= len(c.ahead) {
		body, c.ahead = c.ahead[:size], c.ahead[size:]
	} else {
		r.packed = slices.Grow(append(r.packed[:0], c.ahead...), size-len(c.ahead))[:size]
		readFull(r.file, r.packed[len(c.ahead):], c.offset+int64(len(c.ahead)))
		body, c.ahead = r.packed, nil
	}
	if c.offset += int64(size); header.CRC != 0 && crc32.ChecksumIEEE(body) != uint32(header.CRC) {
		check(damagef("a page of column %q fails its checksum", c.leaf.Name))
	}
	return body
}

// unpack makes c.page of a body, whose first so many bytes are never compressed.
func (c *chunk) unpack(header *pq.PageHeader, body []byte, bare int) {
	size := int(header.UncompressedPageSize)
	c.page = slices.Grow(c.page[:0], size+padding)[:size]
	if copy(c.page[:bare], body[:bare:len(body)]); bare == size {
		return
	}
	if err := decompress(c.codec, c.page[bare:], body[bare:]); err != nil {
		check(damagef("a page of column %q cannot be unpacked: %v", c.leaf.Name, err))
	}
}

func (c *chunk) nextPage() {
	header := c.readHeader()
	body := c.readBody(&header)
	switch v1, v2 := &header.DataPageHeader.V, &header.DataPageHeaderV2.V; header.Type {
	case pq.DictionaryPage:
		spare := c.page
		c.page = c.dictionary.reset()
		c.unpack(&header, body, 0)
		c.dictionary.load(c.leaf, c.page, int(header.DictionaryPageHeader.V.NumValues), c.reader.footer)
		c.page = spare
	case pq.DataPage:
		c.unpack(&header, body, 0)
		repeats, rest := cutLevels(c.page, c.leaf.repeats, v1.RepetitionLevelEncoding)
		defined, rest := cutLevels(rest, c.leaf.defined, v1.DefinitionLevelEncoding)
		c.enter(int(v1.NumValues), repeats, defined, v1.Encoding, rest)
	case pq.DataPageV2:
		middle, end := int(v2.RepetitionLevelsByteLength), int(v2.RepetitionLevelsByteLength)+int(v2.DefinitionLevelsByteLength)
		if compressed, said := v2.IsCompressed.Get(); said && !compressed {
			c.unpack(&header, body, len(body))
		} else {
			c.unpack(&header, body, end)
		}
		c.enter(int(v2.NumValues), c.page[:middle], c.page[middle:end], v2.Encoding, c.page[end:])
	}
}

// cutLevels splits off those that a page of the first version starts with.
func cutLevels(page []byte, highest uint8, encoding pq.Encoding) (levels, rest []byte) {
	if highest == 0 {
		return nil, page
	} else if encoding != pq.RLE {
		check(&Fault{"the Parquet file has its levels in the encoding " + encoding.String() + ", which Thresh cannot read"})
	}
	end := 4 + int(le.Uint32(page))
	return page[4:end], page[end:]
}

// spellValues fills cells with the values from first on, and appends their text. Should that move as it grows, the
// earlier cells stay behind, unchanged.
func spellValues(text []byte, cells []string, leaf *Field, v *values, first int) []byte {
	if v.areCells {
		page, offsets := memory.AsString(v.data), v.offsets[first:][:len(cells)+1]
		for i := range cells {
			cells[i] = page[offsets[i]+v.gap-1 : offsets[i+1]]
		}
		return text
	}
	spell := leaf.spell
	for i := range cells {
		start := len(text)
		text = spell(text, v.at(first+i))
		cells[i] = memory.AsString(text[start:])
	}
	return text
}

// enter starts on a page of data.
func (c *chunk) enter(entries int, repeats, defined []byte, encoding pq.Encoding, data []byte) {
	c.reader.footer.checkSize("a page", int64(entries))
	c.entry, c.size, c.value, c.unread = 0, entries, 0, c.unread-int64(entries)
	c.repeats, c.defined = decodeLevels(c.repeats, repeats, c.leaf.repeats, entries), decodeLevels(c.defined, defined, c.leaf.defined, entries)
	count := entries
	if len(c.defined) > 0 {
		count = c.countValues(c.defined)
	}
	if count == entries {
		c.defined = c.defined[:0]
	}
	if c.indexed = encoding == pq.RLEDictionary || encoding == oldDictionary; !c.indexed {
		c.values.decode(c.leaf, encoding, data, count, c.reader.footer)
	} else if count > 0 {
		if c.indexes = (hybrid{data: data[1:], width: int(data[0])}); c.indexes.width > 32 {
			check(damagef("a page of column %q has indexes of %d bits", c.leaf.Name, data[0]))
		}
	}
}

// decodeLevels returns none if all are the highest, as in a column that has no nulls.
func decodeLevels(dst []uint8, encoded []byte, highest uint8, count int) []uint8 {
	if highest == 0 || count == 0 {
		return dst[:0]
	}
	levels := hybrid{data: encoded, width: bits.Len8(highest)}
	if levels.nextRun(); levels.repeats >= count && levels.value == uint32(highest) {
		return dst[:0]
	}
	return levels.readBytes(dst, count)
}

// levels is those of the next entry, which must be there.
func (c *chunk) levels() (defined, repeats uint8) {
	if !c.more() {
		check(damagef("column %q has too few values", c.leaf.Name))
	}
	if defined, repeats = c.leaf.defined, c.leaf.repeats; len(c.defined) > 0 {
		defined = c.defined[c.entry]
	}
	if len(c.repeats) > 0 {
		repeats = c.repeats[c.entry]
	}
	return defined, repeats
}

// nextRepeats is the repetition level of the next entry, or zero at the end of the chunk.
func (c *chunk) nextRepeats() (repeats uint8) {
	if c.leaf.repeats > 0 && c.more() {
		_, repeats = c.levels()
	}
	return repeats
}

// countValues is how many of some entries are not null, given their levels.
func (c *chunk) countValues(defined []uint8) int { return bytes.Count(defined, []byte{c.leaf.defined}) }

// readValues fills cells with the page's next values, and appends the text of those that are not the dictionary's.
func (c *chunk) readValues(text []byte, cells []string) []byte {
	if !c.indexed {
		c.value += len(cells)
		return spellValues(text, cells, c.leaf, &c.values, c.value-len(cells))
	}
	for i := range cells {
		var code [1]uint32
		c.readCodes(code[:])
		text = c.dictionary.lookUp(text, cells[i:], code[:], c.leaf)
	}
	return text
}

// readCodes reads the page's next indexes into the dictionary.
func (c *chunk) readCodes(codes []uint32) {
	c.indexes.read(codes)
	size := uint32(c.dictionary.size)
	if uint64(size)>>c.indexes.width == 0 && slices.ContainsFunc(codes, func(code uint32) bool { return code >= size }) {
		check(damagef("a page of column %q refers to a value that its dictionary lacks", c.leaf.Name))
	}
}
