package codec

import (
	"encoding/binary"
	"time"
	"unsafe"
)

// timeValue writes Unix seconds, then nanoseconds doubled. Outside UTC that number is odd, and the zone follows: its
// offset, its abbreviation, and the name of its location. With the name, date arithmetic still crosses daylight
// saving rightly; with the offset, a machine that lacks the location still shows the same clock time.
var timeValue = coder{
	encode: func(dst []byte, p unsafe.Pointer, _ int) []byte {
		t := (*time.Time)(p)
		dst = binary.AppendVarint(dst, t.Unix())
		if t.Location() == time.UTC {
			return binary.AppendUvarint(dst, uint64(t.Nanosecond())<<1)
		}
		dst = binary.AppendUvarint(dst, uint64(t.Nanosecond())<<1|1)
		abbreviation, offset := t.Zone()
		dst = binary.AppendVarint(dst, int64(offset))
		return AppendSized(AppendSized(dst, abbreviation), locationName(t, abbreviation))
	},
	decode: func(src []byte, p unsafe.Pointer, pool *Pool, _ int) (int, error) {
		seconds, used := binary.Varint(src)
		if used <= 0 {
			return 0, errDamaged
		}
		nanos, n := binary.Uvarint(src[used:])
		if n <= 0 || nanos>>1 >= 1e9 {
			return 0, errDamaged
		}
		used += n
		t := time.Unix(seconds, int64(nanos>>1)).UTC()
		if nanos&1 != 0 {
			z, n := pool.cutZone(src[used:])
			if n == 0 {
				return 0, errDamaged
			}
			t, used = z.apply(t), used+n
		}
		*(*time.Time)(p) = t
		return used, nil
	},
}

// locationName returns the name by which time.LoadLocation finds t's location, or "" for a fixed zone.
func locationName(t *time.Time, abbreviation string) string {
	if t.Location() == time.Local {
		return "Local"
	}
	name := t.Location().String()
	if name == abbreviation {
		if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() {
			return ""
		}
	}
	return name
}

type zone struct {
	abbreviation string
	offset       int
	fixed        *time.Location
	named        *time.Location // nil if there is none on this machine
}

// apply moves t to the named location, provided that it keeps the same time here as where t was encoded.
func (z zone) apply(t time.Time) time.Time {
	if z.named != nil {
		t = t.In(z.named)
		if abbreviation, offset := t.Zone(); abbreviation == z.abbreviation && offset == z.offset {
			return t
		}
	}
	return t.In(z.fixed)
}

// maxZones bounds a Pool's cache, and leaves room for summer and winter in every real location.
const maxZones = 2048

// cutZone returns the zone that src starts with and its length, which is 0 if src is damaged.
func (p *Pool) cutZone(src []byte) (zone, int) {
	offset, a := binary.Varint(src)
	if a <= 0 {
		return zone{}, 0
	}
	abbreviation, b := CutSized(src[a:])
	name, c := CutSized(src[a+b:])
	if b == 0 || c == 0 {
		return zone{}, 0
	}
	encoded := src[:a+b+c]
	z, ok := p.zones[string(encoded)]
	if !ok {
		z = zone{abbreviation: string(abbreviation), offset: int(offset)}
		z.fixed = time.FixedZone(z.abbreviation, z.offset)
		if len(name) > 0 {
			z.named, _ = time.LoadLocation(string(name)) // the fixed zone stands in for an unknown one
		}
		if p.zones == nil || len(p.zones) == maxZones {
			p.zones = map[string]zone{}
		}
		p.zones[string(encoded)] = z
	}
	return z, len(encoded)
}
