package codec

import (
	"testing"
	"time"
)

func TestTimesAsToolsWriteThem(t *testing.T) {
	zones := map[string]time.Duration{
		"": 0, "Z": 0, " UTC": 0, " GMT": 0, " +0000 UTC": 0, "+00": 0, "+02": 120, "-0330": -210, " +0200": 120, "+05:45": 345, " -08:00": -480,
	}
	clocks := map[string]time.Duration{"10:20": 0, "10:20:30": 30 * time.Second, "10:20:30.25": 30250 * time.Millisecond}
	for zone, minutes := range zones {
		for clock, seconds := range clocks {
			want := time.Date(2024, 5, 31, 10, 20, 0, 0, time.UTC).Add(seconds - minutes*time.Minute)
			for _, cell := range []string{"2024-05-31T" + clock + zone, "2024-05-31 " + clock + zone} {
				if got, err := ParseTime(cell); err != nil || !got.Equal(want) {
					t.Errorf("%q gave %v, %v", cell, got, err)
				}
			}
		}
	}
	for _, cell := range []string{
		"", "2024-05-31 ", "2024-05-31T10", "2024-05-31 10:20.5", "2024-05-31 10:20 CST", "2024-05-31 10:20+2", "2024-05-31 10:20+02 UTC",
		"2024-05-31 10:20 PM", "2024-05-31_10:20", "2024-02-30 10:20", "31/05/2024 10:20",
	} {
		if got, err := ParseTime(cell); err == nil {
			t.Errorf("%q gave %v", cell, got)
		}
	}
}

// FuzzParseTime checks that choosing a layout by shape loses nothing that trying the usual ones in turn would read.
func FuzzParseTime(f *testing.F) {
	for _, cell := range []string{"2024-05-31", "2024-05-31  9:00:00,5", "2024-05-31T23:59:00.123-02:00"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		got, err := ParseTime(cell)
		for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00"} {
			if want, wantErr := time.ParseInLocation(layout, cell, time.UTC); wantErr == nil && (err != nil || got.String() != want.String()) {
				t.Errorf("%q gave %v, %v; want %v", cell, got, err, want)
			}
		}
	})
}
