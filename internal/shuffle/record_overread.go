//go:build !purego

package shuffle

import (
	"unsafe"
)

// This file reads past the end of short keys and values, which is safe within their own page. The purego tag leaves it out.

const smallestPage = 4096

// copiesWide reports whether field is short, and wideCopy bytes can be loaded from its start.
func copiesWide(field []byte) bool {
	return uint(len(field)-1) < wideCopy && uintptr(unsafe.Pointer(unsafe.SliceData(field)))%smallestPage <= smallestPage-wideCopy
}

// putShortRecord is putRecord without a call or a branch. The checkers would rightly call its reads stray, so they are
// turned off here.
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
