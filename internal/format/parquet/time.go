package parquet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/thresh/thresh/internal/codec"
)

const (
	secondsPerDay = 24 * 60 * 60
	// julianEpoch is the number that an Int96 gives to 1970-01-01.
	julianEpoch = 2_440_588
)

// ticksOf returns how many of a unit make a second, and its name.
func ticksOf(unit pq.TimeUnit) (perSecond int64, name string) {
	switch unit.Value.(type) {
	case *pq.MilliSeconds:
		return 1e3, "ms"
	case *pq.MicroSeconds:
		return 1e6, "us"
	}
	return 1e9, "ns"
}

// ParseTime is codec.ParseTime for any year that Parquet can hold.
func ParseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	t, err := codec.ParseTime(text)
	if end := strings.IndexByte(text[min(len(text), 1):], '-') + 1; err != nil && end > len("2024") {
		const cycle = 400 // years, after which the calendar repeats
		if year, notYear := strconv.Atoi(text[:end]); notYear == nil && max(year, -year) < 1e9 {
			near := 5*cycle + year%cycle
			t, err = codec.ParseTime(strconv.Itoa(near) + text[end:])
			t = t.AddDate(year-near, 0, 0)
		}
	}
	return t, err
}

func (s *scalar) setDate() {
	s.Kind, s.name, s.less = Date, "date", signedLess
	s.spell = func(dst, raw []byte) []byte {
		dst = appendTimestamp(dst, time.Unix(signed(raw)*secondsPerDay, 0), false)
		return dst[:len(dst)-len("T00:00:00")]
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		t, err := ParseTime(text)
		if days := t.Unix() / secondsPerDay; err == nil && t.Equal(time.Unix(int64(int32(days))*secondsPerDay, 0)) {
			return appendInteger(dst, days, 4), nil
		}
		return dst, errUnfit
	}
}

// appendTimestamp appends a cell in the order of ISO 8601, which ends in Z if inUTC.
func appendTimestamp(dst []byte, t time.Time, inUTC bool) []byte {
	if dst = t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano); inUTC {
		return dst
	}
	return dst[:len(dst)-1]
}

func (s *scalar) setTimestamp(unit pq.TimeUnit, inUTC bool) {
	perSecond, name := ticksOf(unit)
	s.Kind, s.name, s.less = Timestamp, "timestamp"+map[bool]string{true: "tz"}[inUTC]+strings.TrimSuffix("_"+name, "_us"), signedLess
	timeOf := func(ticks int64) time.Time { return time.Unix(ticks/perSecond, ticks%perSecond*(1e9/perSecond)) }
	s.spell = func(dst, raw []byte) []byte { return appendTimestamp(dst, timeOf(signed(raw)), inUTC) }
	s.parse = func(dst []byte, text string) ([]byte, error) {
		t, err := ParseTime(text)
		if ticks := t.Unix()*perSecond + int64(t.Nanosecond())/(1e9/perSecond); err == nil && timeOf(ticks).Equal(t) {
			return appendInteger(dst, ticks, 8), nil
		}
		return dst, errUnfit
	}
}

// setInt96 is for the timestamps of Spark and Impala: the nanosecond of the day, and then the day.
func (s *scalar) setInt96() {
	s.Kind, s.name = Timestamp, "int96"
	s.spell = func(dst, raw []byte) []byte {
		// Spark counts microseconds from the first Julian day, which wraps around for far years. This unwraps them.
		nanoseconds := signed(raw[:8])
		micros := (signed(raw[8:])-julianEpoch)*secondsPerDay*1e6 + nanoseconds/1e3
		return appendTimestamp(dst, time.UnixMicro(micros).Add(time.Duration(nanoseconds%1e3)), false)
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		t, err := ParseTime(text)
		second := (t.Unix()%secondsPerDay + secondsPerDay) % secondsPerDay
		day := (t.Unix()-second)/secondsPerDay + julianEpoch
		if err != nil || day < math.MinInt32 || day > math.MaxInt32 {
			return dst, errUnfit
		}
		return appendInteger(appendInteger(dst, second*1e9+int64(t.Nanosecond()), 8), day, 4), nil
	}
}

// setTime is for a time of day, which may be 24:00:00.
func (s *scalar) setTime(unit pq.TimeUnit) {
	perSecond, name := ticksOf(unit)
	width, tick := s.width, time.Second/time.Duration(perSecond)
	s.Kind, s.name = Other, "time_"+name
	s.spell = func(dst, raw []byte) []byte {
		since := time.Duration(signed(raw)) * tick
		return time.Unix(0, int64(since)).UTC().AppendFormat(fmt.Appendf(dst, `"%02d`, since/time.Hour), ":04:05.999999999")
	}
	s.parse = func(dst []byte, text string) ([]byte, error) {
		since, err := time.ParseDuration(strings.Replace(strings.Replace(text, ":", "h", 1), ":", "m", 1) + "s")
		if err != nil || strings.Count(text, ":") != 2 || since < 0 || since > 24*time.Hour || since%tick != 0 {
			return dst, errUnfit
		}
		return appendInteger(dst, int64(since/tick), width), nil
	}
}

// timeBounds turns the least and the greatest cell into bounds of their text. A second's fractions do not sort as text
// does, nor do years that have other than four digits.
func timeBounds(least, most string) (_, _ string, known bool) {
	const second = len(`"2024-05-31T23:59:59`)
	for _, bound := range []string{least, most} {
		if strings.IndexByte(bound, '-') != len(`"2024`) {
			return "", "", false
		}
	}
	if len(least) < second {
		return least, most, true
	}
	return least[:second], most[:second] + "~", true
}
