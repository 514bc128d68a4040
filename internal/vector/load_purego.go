//go:build purego

package vector

import "encoding/binary"

// CanLoad reports whether text may be given to Load.
func CanLoad(text string) bool { return text != "" }

// Load is the eight bytes of text from at on, with the first as the lowest. It reads none past the end.
func Load(text string, at int) uint64 {
	var padded [8]byte
	copy(padded[:], text[min(at, len(text)):])
	return binary.LittleEndian.Uint64(padded[:])
}
