package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/thresh/thresh/internal/plan"
)

// record has exactly one of its fields. In the file it is its length and then its CBOR, each followed by a CRC-32, so
// that a damaged length is not taken for a record that a crash cut short. Paths need not be UTF-8, so strings are
// stored as bytes.
type record struct {
	Header   *Header      `cbor:",omitempty"`
	Winner   *plan.Winner `cbor:",omitempty"`
	Answered *Answered    `cbor:",omitempty"`
	Listed   *Listed      `cbor:",omitempty"`
}

const lengthSize = 4 + crc32.Size

var errDamaged = fmt.Errorf("%w: a record is damaged", ErrUnreadable)

func (r record) appendTo(data []byte) ([]byte, error) {
	encoder, err := cbor.EncOptions{String: cbor.StringToByteString}.EncMode()
	if err != nil {
		return nil, err
	}
	encoded, err := encoder.Marshal(r)
	length := binary.BigEndian.AppendUint32(nil, uint32(len(encoded)))
	return appendChecked(appendChecked(data, length), encoded), err
}

func appendChecked(data, field []byte) []byte {
	return binary.BigEndian.AppendUint32(append(data, field...), crc32.ChecksumIEEE(field))
}

// checked undoes appendChecked.
func checked(data []byte) (field []byte, ok bool) {
	end := len(data) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return data[:end], crc32.ChecksumIEEE(data[:end]) == binary.BigEndian.Uint32(data[end:])
}

// decode reads CBOR that is followed by its CRC-32.
func decode[T any](data []byte, value *T) error {
	encoded, ok := checked(data)
	if !ok {
		return errDamaged
	}
	decoder, err := cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: 1 << 30, MaxMapPairs: 1 << 30}.DecMode()
	if err != nil {
		return err
	}
	if err := decoder.Unmarshal(encoded, value); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return nil
}

// recordReader reads the records of a file of a known size.
type recordReader struct {
	from         io.Reader
	offset, size int64 // offset is the end of the last whole record
}

// next returns io.EOF at the end of the file, and at a last write that did not finish.
func (r *recordReader) next() (next record, err error) {
	left := r.size - r.offset - lengthSize
	if left < 0 {
		return next, io.EOF
	}
	data := make([]byte, lengthSize)
	if _, err := io.ReadFull(r.from, data); err != nil {
		return next, err
	}
	length, ok := checked(data)
	if !ok {
		return next, r.endOrDamage(data)
	}
	size := int64(binary.BigEndian.Uint32(length)) + crc32.Size
	if size > left {
		return next, io.EOF
	}
	data = make([]byte, size)
	if _, err := io.ReadFull(r.from, data); err != nil {
		return next, err
	}
	if _, ok := checked(data); !ok {
		return next, r.endOrDamage(data)
	}
	r.offset += lengthSize + size
	return next, decode(data, &next)
}

// endOrDamage tells an unfinished write from damage, given bytes that fail their check. After a power cut a file can be
// longer than what reached the disk, and then ends in zeros.
func (r *recordReader) endOrDamage(bad []byte) error {
	rest, err := io.ReadAll(r.from)
	switch {
	case err != nil:
		return err
	case bad[len(bad)-1] == 0 && len(bytes.Trim(rest, "\x00")) == 0:
		return io.EOF
	}
	return errDamaged
}
