//go:build !purego

package shuffle

import (
	"encoding/binary"
	"unsafe"
)

// This file reads past the end of short keys and values, which is safe within their own page. The purego tag leaves it out.

const smallestPage = 4096

// keyMasks[n] selects the first n bytes of two words.
var keyMasks = func() (masks [maxPackedKey + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// packsInPlace reports whether key is short, and 16 bytes can be loaded from its start: that cannot fault while they
// lie in the key's own page.
func packsInPlace(key string) bool {
	return uint(len(key)-1) < maxPackedKey && uintptr(unsafe.Pointer(unsafe.StringData(key)))%smallestPage <= smallestPage-16
}

// packInPlace is packCopy without the copy.
//
// Words vary in length, so copying one costs a mispredicted branch. Instead this loads 16 bytes and masks off those
// past the key. The checkers would rightly call that a stray read, so they are turned off here.
//
//go:nocheckptr
//go:norace
func packInPlace(key string) (low, high uint64) {
	source, mask := (*[16]byte)(unsafe.Pointer(unsafe.StringData(key))), &keyMasks[len(key)&maxPackedKey]
	return binary.LittleEndian.Uint64(source[:]) & mask[0],
		binary.LittleEndian.Uint64(source[8:])&mask[1] | uint64(len(key)+1)<<56
}

// copiesWide is packsInPlace for putShortRecord.
func copiesWide(field []byte) bool {
	return uint(len(field)-1) < wideCopy && uintptr(unsafe.Pointer(unsafe.SliceData(field)))%smallestPage <= smallestPage-wideCopy
}

// putShortRecord is putRecord without a call or a branch. Like packInPlace, it reads past the key and the value.
//
//go:nocheckptr
//go:norace
func putShortRecord(dst *[shortRecordRoom]byte, key, value []byte) int {
	at := unsafe.Pointer(dst)
	*(*byte)(at) = byte(len(key))
	copyWide(unsafe.Add(at, 1), unsafe.Pointer(unsafe.SliceData(key)))
	at = unsafe.Add(at, 1+len(key))
	*(*byte)(at) = byte(len(value))
	copyWide(unsafe.Add(at, 1), unsafe.Pointer(unsafe.SliceData(value)))
	return 2 + len(key) + len(value)
}

//go:nocheckptr
//go:norace
func copyWide(dst, src unsafe.Pointer) {
	to, from := (*[2][16]byte)(dst), (*[2][16]byte)(src)
	to[0] = from[0]
	to[1] = from[1]
}
