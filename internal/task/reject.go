package task

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// rejectionVersion rises only with a change that would break a reader.
const rejectionVersion = 1

// rejection is a line of the file of rejected records, which lies beside the parts of the job's first sink.
type rejection struct {
	Version int    `json:"version"`
	File    string `json:"file,omitempty"`
	Line    int64  `json:"line,omitempty"`
	Offset  *int64 `json:"offset,omitempty"`
	Row     int64  `json:"row,omitempty"`
	Key     string `json:"key,omitempty"`
	Reason  string `json:"reason"`
	// JSON strings hold only Unicode, so any other record is kept as base64.
	Record       *string `json:"record,omitempty"`
	RecordBase64 []byte  `json:"record_base64,omitempty"`
	// WholeFile says that the entry is for a damaged file, and so has no record.
	WholeFile bool `json:"whole_file,omitempty"`
}

// Reject skips the current record and keeps it with the reason, or fails if the job tolerates no more. For a record
// that was not read as text, describe supplies some.
func (a *Attempt) Reject(reason error, describe func() string) {
	if a.IsPreliminary() || a.err != nil {
		return
	}
	text := a.cursor.Text
	if text == "" && describe != nil {
		text = describe()
	}
	a.RejectAt(a.here(), reason, text)
}

// RejectAt is Reject for a record that has been held back, and so is not the current one.
func (a *Attempt) RejectAt(place Place, reason error, text string) {
	limit := a.Settings().SkipBadRecords
	if a.IsPreliminary() || a.err != nil {
		return
	}
	if a.stats.Rejected >= limit {
		if limit > 0 {
			reason = fmt.Errorf("%w (more bad records than --skip-bad-records %d)", reason, limit)
		}
		a.Fail(InFile(place.File, At(place.String(), &format.BadRecordError{Err: reason})))
		return
	}
	a.stats.Rejected++

	entry := rejection{File: place.File, Key: place.Key, Reason: reason.Error()}
	if place.ByRow {
		entry.Row = place.Offset + 1
	} else if place.File != "" && place.Offset != format.NoOffset {
		entry.Offset, entry.Line = &place.Offset, place.Line
	}
	if utf8.ValidString(text) {
		entry.Record = &text
	} else {
		entry.RecordBase64 = []byte(text)
	}
	a.writeRejection(entry)
}

func (a *Attempt) writeRejection(entry rejection) {
	entry.Version = rejectionVersion
	if a.rejected == nil {
		a.rejected = a.newPart(0, plan.RejectedName, 0)
		a.rejected.flushAt = partBuffer
	}
	encoder := json.NewEncoder(&a.rejected.Output)
	encoder.SetEscapeHTML(false)
	a.rejected.EndRecord(encoder.Encode(entry))
}
