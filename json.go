package thresh

import (
	"github.com/thresh/thresh/internal/flow"
	"github.com/thresh/thresh/internal/flow/opaque"
	"github.com/thresh/thresh/internal/format"
	"github.com/thresh/thresh/internal/plan"
)

// ReadJSON is the values of JSON Lines files, each line decoded into a T as by [encoding/json.Unmarshal], except that a number
// in an interface is a [encoding/json.Number], and so exact. A [encoding/json.RawMessage] is the line as it is, which keeps every field.
//
// Blank lines are left out, as is a byte-order mark at the start of any line. A line that is not one JSON value in
// UTF-8, or does not fit a T, is a bad record. A file that is not text, such as an archive, fails the job.
func ReadJSON[T any](job *Job, inputs ...string) Data[T] {
	return wrapData(flow.Read[T](opaque.Unwrap(job), format.JSONSource[T]{}, inputs))
}

// WriteJSON writes each record as a line of JSON, as by [encoding/json.Marshal], but with <, > and & as they are. JSON cannot hold
// a string that is not UTF-8, so one fails the job.
func WriteJSON[T any](in Data[T], dir string) {
	flow.Write[T](input("WriteJSON", in, flow.Accepts{Subfolders: true}), format.JSONSink[T]{}, dir).Table.Format = plan.JSONLines
}
