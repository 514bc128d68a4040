package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/format/cell"
	"github.com/thresh/thresh/internal/memory"
)

// Kind is the sort of values that a field has.
type Kind int

// The kinds.
const (
	Nested Kind = iota // a struct, a list or a map
	Bool
	Integer
	Decimal
	Float
	Date
	Timestamp
	String
	JSON  // any value, stored as its text
	Bytes // whose cells are strings of base64
	Null  // of a column that has no values, as pandas writes it
	Other // a UUID or a time of day, whose cells are strings
)

// IsNumber reports whether cells of the kind are numbers, but for NaN and the infinities.
func (k Kind) IsNumber() bool { return k == Integer || k == Decimal || k == Float }

// IsTime reports whether cells of the kind are dates or timestamps.
func (k Kind) IsTime() bool { return k == Date || k == Timestamp }

// scalar is the type of a leaf. A raw value is its bytes as the PLAIN encoding has them, but without any length in front,
// and with a whole byte for a bool.
type scalar struct {
	Kind     Kind
	name     string
	physical pq.Type
	width    int // of a raw value; zero if that varies
	// isUnits says that a raw value is a signed integer, which counts units of 10^-scale.
	isUnits bool
	scale   int

	// spell appends the cell of a raw value. parse undoes that, given the cell's text. It rounds a float; for any other
	// type it loses nothing, or fails.
	spell func(dst, raw []byte) []byte
	parse func(dst []byte, text string) ([]byte, error)
	// less orders raw values as statistics do. It is nil if those are neither read nor written.
	less func(a, b []byte) bool
}

// errUnfit is any text that is no value of a type.
var errUnfit = errors.New("does not fit")

var le = binary.LittleEndian

// scalarOf goes by the physical type alone if the logical one is unknown, or does not go with it.
func scalarOf(e *pq.SchemaElement) (s scalar) {
	s.physical = e.Type.V
	s.width = [...]int{pq.Boolean: 1, pq.Int32: 4, pq.Int64: 8, pq.Int96: 12, pq.Float: 4, pq.Double: 8, pq.FixedLenByteArray: int(e.TypeLength.V)}[s.physical]
	if s.physical == pq.FixedLenByteArray && s.width <= 0 {
		check(damagef("column %q has no width", e.Name))
	}
	if !s.setLogical(logicalTypeOf(e)) {
		s.setPhysical()
	}
	return s
}

func (s *scalar) setLogical(logical pq.LogicalTypeValue) (fits bool) {
	isInteger, isBytes := s.physical == pq.Int32 || s.physical == pq.Int64, s.physical == pq.ByteArray || s.physical == pq.FixedLenByteArray
	when := func(condition bool, set func()) bool {
		if condition {
			set()
		}
		return condition
	}
	switch t := logical.(type) {
	case *pq.StringType, *pq.EnumType:
		return when(s.physical == pq.ByteArray, s.setString)
	case *pq.NullType:
		s.setPhysical()
		s.Kind, s.name = Null, "null"
		return true
	case *pq.JsonType:
		return when(s.physical == pq.ByteArray, s.setJSON)
	case *pq.UUIDType:
		return when(isBytes && s.width == 16, s.setUUID)
	case *pq.Float16Type:
		return when(isBytes && s.width == 2, s.setFloat)
	case *pq.IntType:
		return when(isInteger && 0 < t.BitWidth && int(t.BitWidth) <= 8*s.width, func() { s.setInteger(int(t.BitWidth), t.IsSigned) })
	case *pq.DecimalType:
		const most = 1000
		sound := 0 <= t.Scale && t.Scale <= t.Precision && t.Precision <= most
		return when((isInteger || isBytes) && sound, func() { s.setDecimal(int(t.Precision), int(t.Scale)) })
	case *pq.DateType:
		return when(s.physical == pq.Int32, s.setDate)
	case *pq.TimeType:
		return when(isInteger, func() { s.setTime(t.Unit) })
	case *pq.TimestampType:
		return when(s.physical == pq.Int64, func() { s.setTimestamp(t.Unit, t.IsAdjustedToUTC) })
	}
	return false
}

func (s *scalar) setPhysical() {
	switch s.physical {
	case pq.Boolean:
		s.setBool()
	case pq.Int32, pq.Int64:
		s.setInteger(8*s.width, true)
	case pq.Int96:
		s.setInt96()
	case pq.Float, pq.Double:
		s.setFloat()
	default:
		s.setBytes()
	}
}

func (s *scalar) setBool() {
	s.Kind, s.name = Bool, "bool"
	s.spell = func(dst, raw []byte) []byte { return append(dst, [...]string{"false", "true"}[raw[0]&1]...) }
	s.parse = func(dst []byte, text string) ([]byte, error) {
		switch text = strings.TrimSpace(text); {
		case text == "1" || strings.EqualFold(text, "true"):
			return append(dst, 1), nil
		case text == "0" || strings.EqualFold(text, "false"):
			return append(dst, 0), nil
		}
		return dst, errUnfit
	}
}

var errNotUTF8 = errors.New("is not UTF-8; to decode its file, name its --encoding")

func (s *scalar) setString() {
	s.Kind, s.name = String, "string"
	s.spell = func(dst, raw []byte) []byte { return cell.AppendOfText(dst, memory.AsString(raw)) }
	s.parse = func(dst []byte, text string) ([]byte, error) {
		if !utf8.ValidString(text) { // other programs would refuse the whole file
			return dst, errNotUTF8
		}
		return append(dst, text...), nil
	}
	s.less = func(a, b []byte) bool { return bytes.Compare(a, b) < 0 }
}

func (s *scalar) setJSON() {
	s.Kind, s.name = JSON, "json"
	s.spell = func(dst, raw []byte) []byte {
		if !json.Valid(raw) {
			return cell.AppendOfText(dst, memory.AsString(raw))
		}
		return append(dst, cell.Of(memory.AsString(bytes.TrimSpace(raw)))...)
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		if !json.Valid(memory.AsBytes(text)) || !utf8.ValidString(text) {
			return dst, errUnfit
		}
		return append(dst, text...), nil
	}
}

func (s *scalar) setBytes() {
	width := s.width
	if s.Kind, s.name = Bytes, "bytes"; width > 0 {
		s.name = fmt.Sprintf("bytes(%d)", width)
	}
	s.spell = func(dst, raw []byte) []byte { return base64.StdEncoding.AppendEncode(append(dst, '"'), raw) }
	s.parse = func(dst []byte, text string) ([]byte, error) {
		longer, err := base64.StdEncoding.AppendDecode(dst, memory.AsBytes(text))
		if err != nil || width > 0 && len(longer) != len(dst)+width {
			return dst, errUnfit
		}
		return longer, nil
	}
}

func (s *scalar) setUUID() {
	s.Kind, s.name = Other, "uuid"
	s.spell = func(dst, raw []byte) []byte {
		return fmt.Appendf(dst, `"%x-%x-%x-%x-%x`, raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if err != nil || len(raw) != 16 {
			return dst, errUnfit
		}
		return append(dst, raw...), nil
	}
}
