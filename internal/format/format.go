// Package format turns stored bytes into records, and records into the bytes of parts.
//
// A file format is a [Source] for reading (source.go) and a [Sink] for writing (sink.go). Those of lines, CSV and JSON
// Lines are here, and binary.go adapts users' own. Beneath them an [Opener] decompresses and decodes files, and its
// readers settle which records belong to a task when a file is cut at arbitrary bytes: those that start in its range.
//
// Records are cut from blocks that are never written again, so every string handed out is safe to keep. The exception
// is a [Batch], in which the table commands get many rows at a time (batch.go).
package format

import (
	"cmp"
	"fmt"
)

// DefaultMaxRecord is the longest record, unless the options say otherwise.
const DefaultMaxRecord = 64 << 20

// Options says how a job's input files are to be read.
type Options struct {
	Encoding  string // empty: bytes as they are, unless a byte-order mark says otherwise
	Separator string // ends a record; empty: LF and CRLF
	MaxRecord int64  // in decoded bytes, without the separator; zero: 64 MiB
	LoneCR    bool   // without a Separator, a lone CR ends a line too, as in Hadoop
}

// Validate reports options that no file could be read with.
func (o Options) Validate() error {
	if o.MaxRecord < 0 {
		return fmt.Errorf("the longest record cannot be %d bytes", o.MaxRecord)
	}
	_, err := o.encoding()
	return err
}

// LongestRecord is MaxRecord, or else its default.
func (o Options) LongestRecord() int64 { return cmp.Or(o.MaxRecord, DefaultMaxRecord) }

// DataError is a fault in the input itself, which no retry can mend.
type DataError struct{ Err error }

func (e *DataError) Error() string { return e.Err.Error() }
func (e *DataError) Unwrap() error { return e.Err }

func dataErrorf(format string, args ...any) error {
	return &DataError{Err: fmt.Errorf(format, args...)}
}

// BadRecordError is a fault in one record, which --skip-bad-records may tolerate.
type BadRecordError struct{ Err error }

func (e *BadRecordError) Error() string { return e.Err.Error() }
func (e *BadRecordError) Unwrap() error { return e.Err }
