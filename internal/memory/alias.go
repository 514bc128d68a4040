package memory

import "unsafe"

// AsString is b as a string, without a copy. Nothing may write to b while the string is in use.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AsBytes is s as bytes, without a copy. Nothing may write to them.
func AsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// StringAt is the string of so many bytes at data. Unlike unsafe.String, it spends nothing on checks.
func StringAt(data unsafe.Pointer, size int) string {
	header := struct {
		data unsafe.Pointer
		size int
	}{data, size}
	return *(*string)(unsafe.Pointer(&header))
}
