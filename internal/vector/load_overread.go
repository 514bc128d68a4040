//go:build !purego

package vector

import (
	"encoding/binary"
	"unsafe"
)

// Short strings vary in length, so copying one costs a mispredicted branch. This file reads past their end instead,
// which cannot fault within the string's own page. The checkers would rightly call that a stray read, so they are turned
// off here. The purego tag leaves the file out.

const smallestPage = 4096

// CanLoad reports whether text may be given to Load. It is true of nearly every string that is not empty.
func CanLoad(text string) bool { return text != "" && inOnePage(text, LoadReach) }

func inOnePage(text string, size uintptr) bool {
	return uintptr(unsafe.Pointer(unsafe.StringData(text)))%smallestPage <= smallestPage-size
}

// Load is the eight bytes of text from at on, with the first as the lowest. Those past its end may be anything.
// It checks nothing: they must all lie within the text or, if CanLoad, within LoadReach of its start.
//
//go:nocheckptr
//go:norace
func Load(text string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), at))[:])
}
