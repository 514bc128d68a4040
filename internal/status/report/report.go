// Package report is the published form of a snapshot: the JSON that --report writes and that the page reads.
//
// People's programs read it, so a field may be added but never renamed, removed or given another meaning. That is why
// it shares no type with the engine.
package report

import "time"

// version rises only with a change that would break a reader.
const version = 1

// Report describes a job. Times are seconds since Started. Text is valid UTF-8 without control characters: see package printable.
type Report struct {
	Version  int              `json:"version"`
	Name     string           `json:"name"`
	State    string           `json:"state"`
	Error    string           `json:"error,omitzero"`
	Started  time.Time        `json:"started,omitzero"`
	Elapsed  float64          `json:"elapsed"`
	Totals   Stats            `json:"totals"`
	Retries  int              `json:"retries"`
	Backups  int              `json:"backups"`
	Counters map[string]int64 `json:"counters"`
	Steps    []Step           `json:"steps"`
	Workers  []Worker         `json:"workers"`
	Attempts []Attempt        `json:"attempts"` // in order of ending, then those that still run

	// In a job of several rounds, Steps and Attempts are only those of this one, which counts from 1.
	Round     int   `json:"round,omitzero"`
	KeptBytes int64 `json:"kept_bytes,omitzero"` // that earlier rounds have stored
}

// Stats counts the work of an attempt, or of the winning attempts of a stage or job.
type Stats struct {
	RecordsIn     int64 `json:"records_in"`
	BytesIn       int64 `json:"bytes_in"`
	RecordsOut    int64 `json:"records_out"`
	BytesOut      int64 `json:"bytes_out"`
	ShuffledBytes int64 `json:"shuffled_bytes"`
	SpilledBytes  int64 `json:"spilled_bytes"`
	Rejected      int64 `json:"rejected"`
	RejectedFiles int64 `json:"rejected_files,omitzero"`
	EmptyRows     int64 `json:"empty_rows,omitzero"`
}

// Step is a stage: a set of tasks that run the same code. It comes after those that it reads. The format was released
// with this word for it, which therefore stays, here and in the page and the metrics.
type Step struct {
	Name       string     `json:"name"`
	Kind       string     `json:"kind"`
	Reads      []string   `json:"reads"`
	Tasks      int        `json:"tasks"`
	Done       int        `json:"done"`
	Lost       int        `json:"lost,omitzero"` // tasks that had finished, but must run again; Done leaves them out
	Fraction   float64    `json:"fraction"`
	TotalBytes int64      `json:"total_bytes"`
	Stats      Stats      `json:"stats"`
	Largest    *Partition `json:"largest_partition,omitzero"`
}

// Partition is the input of one reduce task.
type Partition struct {
	Index        int      `json:"index"`
	Bytes        int64    `json:"bytes"`
	Records      int64    `json:"records"`
	Skewed       bool     `json:"skewed"`
	HotKeys      []HotKey `json:"hot_keys"`
	Running      bool     `json:"running,omitzero"`        // its task has not finished, so these are the figures so far
	MeanOfOthers int64    `json:"mean_of_others,omitzero"` // in bytes
}

// HotKey is a key with many records.
type HotKey struct {
	Key     string `json:"key"`
	Records int64  `json:"records"`
}

// Worker is one session of a worker.
type Worker struct {
	ID     string  `json:"id"`
	Name   string  `json:"name"`
	Slots  int     `json:"slots"`
	Joined float64 `json:"joined"`
	Left   float64 `json:"left,omitzero"`
	Gone   string  `json:"gone,omitzero"` // why it left
}

// Attempt is one run of a task.
type Attempt struct {
	ID      string  `json:"id"`
	Step    string  `json:"step"`
	Task    int     `json:"task"`
	Worker  string  `json:"worker"`
	Slot    int     `json:"slot"`
	Backup  bool    `json:"backup,omitzero"`
	Start   float64 `json:"start"`
	End     float64 `json:"end"` // of one that still runs, the time of the report
	Outcome string  `json:"outcome"`
	Stats   Stats   `json:"stats"`
	Input   string  `json:"input,omitzero"`
	Status  string  `json:"status,omitzero"`
	Error   string  `json:"error,omitzero"`
	Detail  string  `json:"detail,omitzero"`
}
