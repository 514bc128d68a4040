//go:build purego

package shuffle

// These stand in for record_overread.go, and read no byte that is not part of a key or a value.

func copiesWide(field []byte) bool { return len(field) <= wideCopy }

func putShortRecord(dst *[shortRecordRoom]byte, key, value []byte) int {
	return putRecord(dst[:], key, value)
}
