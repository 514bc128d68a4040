package task

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/thresh/thresh/internal/output"
)

// BadRecordError is a fault in one record, which --skip-bad-records may tolerate.
type BadRecordError struct{ Err error }

func (e *BadRecordError) Error() string { return e.Err.Error() }
func (e *BadRecordError) Unwrap() error { return e.Err }

// rejectionVersion rises only with a change that would break a reader.
const rejectionVersion = 1

// rejection is a line of the file of rejected records, which lies beside the parts of the job's first sink.
type rejection struct {
	Version int    `json:"version"`
	File    string `json:"file,omitempty"`
	Line    int64  `json:"line,omitempty"`
	Offset  *int64 `json:"offset,omitempty"`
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
	limit := a.Settings().SkipBadRecords
	if a.Sampling() || a.err != nil {
		return // the task that reads it in earnest decides
	}
	if a.stats.Rejected >= limit {
		if limit > 0 {
			reason = fmt.Errorf("%w (more bad records than --skip-bad-records %d)", reason, limit)
		}
		a.FailRecord(&BadRecordError{reason})
		return
	}
	a.stats.Rejected++

	entry := rejection{File: a.file, Reason: reason.Error()}
	if a.keyText != nil {
		entry.Key = a.shortKeyText()
	} else if a.file != "" && a.offset != NoOffset {
		entry.Offset = &a.offset
		entry.Line, _ = a.line()
	}
	text := a.text
	if text == "" && describe != nil {
		text = describe()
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
		a.rejected = a.newPartFile(0, output.RejectedName, rejectedPart)
	}
	encoder := json.NewEncoder(a.rejected)
	encoder.SetEscapeHTML(false)
	a.Fail(encoder.Encode(entry))
	a.rejected.records++
}
