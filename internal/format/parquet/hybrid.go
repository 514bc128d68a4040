package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// padding is how far past its end bitpack may look at a page.
const padding = bitpack.PaddingInt64

// hybrid reads levels, or a dictionary's indexes. They are runs, each of one value that repeats or of values that are
// packed eight at a time. It decodes only what it is asked for, so a run cannot claim memory.
type hybrid struct {
	data  []byte // with padding beyond its length
	width int    // of a value, in bits

	repeats int // left of the current run, if it is one of those,
	value   uint32
	octets  int // or if it is packed

	unpacked [8]uint32
	spare    []uint32 // of those, the ones that have not been read
}

func (h *hybrid) read(dst []uint32) {
	for len(dst) > 0 {
		var n int
		switch {
		case len(h.spare) > 0:
			n = copy(dst, h.spare)
			h.spare = h.spare[n:]
		case h.repeats > 0:
			n = min(h.repeats, len(dst))
			for i := range dst[:n] {
				dst[i] = h.value
			}
			h.repeats -= n
		case h.octets == 0:
			h.nextRun()
		case len(dst) < 8 || len(h.data) < h.width: // a writer may leave out the end of its last run
			h.spare = h.unpacked[:min(8*len(h.data)/h.width, 8)]
			h.unpack(h.spare)
		default:
			n = 8 * min(len(dst)/8, h.octets, len(h.data)/h.width)
			h.unpack(dst[:n])
		}
		dst = dst[n:]
	}
}

func (h *hybrid) unpack(dst []uint32) {
	if len(dst) == 0 {
		check(errShortPage)
	}
	bitpack.Unpack(dst, h.data[:len(h.data)+padding], uint(h.width)) // its portable version reads whole words
	octets := (len(dst) + 7) / 8
	h.data, h.octets = h.data[min(octets*h.width, len(h.data)):], h.octets-octets
}

var errShortPage = damagef("a page has fewer values than it says")

func (h *hybrid) nextRun() {
	header, size := binary.Uvarint(h.data)
	count, valueSize := int(header>>1&(1<<40-1)), (h.width+7)/8
	if size <= 0 || header&1 == 0 && size+valueSize > len(h.data) {
		check(errShortPage)
	}
	switch h.data, h.value = h.data[size:], 0; {
	case header&1 == 0:
		for i, b := range h.data[:valueSize] {
			h.value |= uint32(b) << (8 * i)
		}
		h.data, h.repeats, h.value = h.data[valueSize:], count, h.value&uint32(1<<h.width-1)
	case h.width == 0:
		h.repeats = 8 * count
	default:
		h.octets = count
	}
}

// readBytes is read for values that fit a byte. It returns count of them, in the room of dst.
func (h *hybrid) readBytes(dst []uint8, count int) []uint8 {
	var some [512]uint32
	for dst = dst[:0]; len(dst) < count; {
		next := some[:min(count-len(dst), len(some))]
		h.read(next)
		for _, value := range next {
			dst = append(dst, uint8(value))
		}
	}
	return dst
}
