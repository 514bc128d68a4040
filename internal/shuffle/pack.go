package shuffle

import (
	"encoding/binary"
)

const (
	maxPackedKey    = 15
	wideCopy        = 32
	shortRecordRoom = 2 * (1 + wideCopy)
)

// packCopy puts a short key in two words, with its length plus one in the last byte.
func packCopy(key string) (low, high uint64) {
	var padded [16]byte
	copy(padded[:], key)
	padded[15] = byte(len(key) + 1)
	return binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
}
