//go:build purego

package shuffle

// These stand in for pack_overread.go, and read no byte that is not part of a key or a value.

func packsInPlace(key string) bool { return len(key) <= maxPackedKey }

func packInPlace(key string) (low, high uint64) { return packCopy(key) }

func copiesWide(field []byte) bool { return len(field) <= wideCopy }

func putShortRecord(dst *[shortRecordRoom]byte, key, value []byte) int {
	return putRecord(dst[:], key, value)
}
