package memory

import "unsafe"

// AsString is b as a string, without a copy. Nothing may write to b while the string is in use.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AsBytes is s as bytes, without a copy. Nothing may write to them.
func AsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
