package codec

import (
	"errors"
	"strings"
	"time"
)

var errNotTime = errors.New("is not a date like 2024-05-31, or a time like 2024-05-31T23:59:00Z")

// ParseTime reads a date, or a date and a time, in the order of ISO 8601. The seconds may be left out. The zone is Z,
// UTC, or an offset like +02, +0200 or +02:00, perhaps after a space; without one the time is in UTC.
func ParseTime(cell string) (time.Time, error) {
	t, err := time.ParseInLocation(layoutOf(cell), cell, time.UTC)
	if err != nil {
		return time.Time{}, errNotTime
	}
	return t, nil
}

// layoutOf returns the one layout that cell can be in, going by its shape.
func layoutOf(cell string) string {
	const dateSize = len(time.DateOnly)
	if len(cell) <= dateSize || cell[dateSize] != 'T' && cell[dateSize] != ' ' {
		return time.DateOnly
	}
	clock := strings.TrimLeft(cell[dateSize+1:], " ")
	zone := strings.TrimLeft(clock, "0123456789:.,")
	clockLayout := "15:04:05"
	if strings.Count(clock[:len(clock)-len(zone)], ":") == 1 {
		clockLayout = "15:04"
	}
	return time.DateOnly + cell[dateSize:dateSize+1] + clockLayout + zoneLayout(zone)
}

func zoneLayout(zone string) string {
	// Other abbreviations are refused: CST, for one, is three zones. The last here is how Go prints a time.
	if zone == "" || zone == " UTC" || zone == " GMT" || zone == " +0000 UTC" {
		return zone
	}
	offset := strings.TrimPrefix(zone, " ")
	space := zone[:len(zone)-len(offset)]
	switch len(offset) {
	case len("+02"):
		return space + "Z07"
	case len("+0200"):
		return space + "Z0700"
	}
	return space + "Z07:00"
}
