package parquet

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/delta"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/thresh/thresh/internal/memory"
	"github.com/thresh/thresh/internal/vector"
)

// oldDictionary is what old writers call the encoding of both a dictionary and its indexes.
const oldDictionary = pq.PlainDictionary //nolint:staticcheck // their files must still be read

// values is those of one page, less its nulls, in raw form.
type values struct {
	data  []byte
	width int
	// For those whose width varies, value i lies from offsets[i]+gap to offsets[i+1].
	offsets []uint32
	gap     uint32
	// areCells says that they are strings with nothing to escape, and that each has a quote before it.
	areCells bool

	decoded  []byte // holds data, if that is not the page itself
	specials vector.Bitmap
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width:][:v.width]
	}
	return v.data[v.offsets[i]+v.gap : v.offsets[i+1]]
}

// decode takes the count values of a leaf from a page's bytes, which must outlast them.
func (v *values) decode(leaf *Field, encoding pq.Encoding, page []byte, count int, footer *Footer) {
	v.width, v.gap, v.offsets, v.areCells = leaf.width, 0, v.offsets[:0], false
	footer.checkSize("a page", int64(count)*int64(max(leaf.width, 1)))
	isPlain := encoding == pq.Plain || encoding == oldDictionary
	switch {
	case count == 0:
		return
	case leaf.physical == pq.Boolean && (isPlain || encoding == pq.RLE):
		bools := hybrid{data: page, width: 1, octets: len(page)}
		if !isPlain {
			bools = hybrid{data: page[4:], width: 1}
		}
		v.decoded = bools.readBytes(v.decoded, count)
		v.data = v.decoded
	case isPlain && v.width > 0:
		v.data = page
	case isPlain:
		if v.findEnds(page, count); leaf.Kind == String {
			v.makeCells()
		}
	case encoding == pq.ByteStreamSplit && v.width > 0 && len(page) == count*v.width:
		v.decoded = slices.Grow(v.decoded[:0], len(page))[:len(page)]
		for stream := range v.width {
			for i, b := range page[stream*count:][:count] {
				v.decoded[i*v.width+stream] = b
			}
		}
		v.data = v.decoded
	default:
		if err := v.decodeDeltas(leaf, encoding, page, count, footer); err != nil {
			check(damagef("a page of column %q: %v", leaf.Name, err))
		}
		v.data = v.decoded
	}
	if v.width > 0 && len(v.data) < count*v.width || v.width == 0 && len(v.offsets) <= count {
		check(errShortPage)
	}
}

// findEnds is for values that each follow their length. It blanks those lengths.
func (v *values) findEnds(page []byte, count int) {
	const spaces = 0x20202020
	offsets := v.offsets
	offsets = append(offsets, 0)
	for end := 0; len(offsets) <= count && end+4 <= len(page); {
		length := page[end : end+4]
		if end += 4 + int(le.Uint32(length)); end <= len(page) {
			offsets = append(offsets, uint32(end))
		}
		le.PutUint32(length, spaces)
	}
	v.data, v.gap, v.offsets = page, 4, offsets
}

// makeCells follows findEnds. If no string needs an escape, it spells them all where they lie.
func (v *values) makeCells() {
	for block := range slices.Chunk(v.data, 16<<10) {
		if v.specials.MarkSpecials(memory.AsString(block), ' '-1, '"', '\\'); slices.Max(v.specials) != 0 {
			return
		}
	}
	for _, offset := range v.offsets[:len(v.offsets)-1] {
		v.data[offset+v.gap-1] = '"'
	}
	v.areCells = true
}

func (v *values) decodeDeltas(leaf *Field, encoding pq.Encoding, page []byte, count int, footer *Footer) (err error) {
	isBytes := leaf.physical == pq.ByteArray || leaf.physical == pq.FixedLenByteArray
	switch {
	case encoding == pq.DeltaBinaryPacked && leaf.physical == pq.Int32:
		v.decoded, err = decodeIntegers(new(delta.BinaryPackedEncoding).DecodeInt32, page, count)
	case encoding == pq.DeltaBinaryPacked && leaf.physical == pq.Int64:
		v.decoded, err = decodeIntegers(new(delta.BinaryPackedEncoding).DecodeInt64, page, count)
	case encoding == pq.DeltaLengthByteArray && leaf.physical == pq.ByteArray:
		checkDeltaCount(page, count)
		v.decoded, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(v.decoded[:0], page, v.offsets)
	case encoding == pq.DeltaByteArray && isBytes:
		checkDeltaCount(page, count)
		prefixes := new(delta.ByteArrayEncoding)
		footer.checkSize("a page", int64(prefixes.EstimateDecodeByteArraySize(page)))
		v.decoded, v.offsets, err = prefixes.DecodeByteArray(v.decoded[:0], page, v.offsets)
	default:
		return fmt.Errorf("its encoding, %v, is not one for %s", encoding, leaf)
	}
	return err
}

// decodeIntegers returns them in raw form. Thresh runs only where integers are little-endian.
func decodeIntegers[I int32 | int64](decode func([]I, []byte) ([]I, error), page []byte, count int) ([]byte, error) {
	checkDeltaCount(page, count)
	integers, err := decode(make([]I, 0, count), page)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(integers))), len(integers)*int(unsafe.Sizeof(I(0)))), err
}

// checkDeltaCount looks at the third number of a page of deltas, for which the decoder makes room unasked.
func checkDeltaCount(page []byte, count int) {
	var stated uint64
	for range 3 {
		var size int
		stated, size = binary.Uvarint(page)
		page = page[size:]
	}
	if stated != uint64(count) {
		check(damagef("a page has %d values, and says that it has %d", stated, count))
	}
}
