package plan

// Outcome is how an attempt ended. Workers report it, the scheduler judges by it, and the views show it.
type Outcome int

// The outcomes. A worker reports those from Finished to Cancelled.
const (
	Running     Outcome = iota // it has not ended yet
	Finished                   // its result is complete
	Failed                     // counts against the task
	FetchFailed                // its input was missing or damaged: counts against that map output
	Cancelled                  // it can no longer win, or its worker is leaving: counts against nobody
	Lost                       // its worker died, or was dismissed
)

// String is the outcome's name in reports, which are a released format.
func (o Outcome) String() string {
	return [...]string{"running", "finished", "failed", "fetch failed", "cancelled", "lost"}[o]
}

// Winner is the attempt whose result counts for a task: the first to finish. The journal stores it by these field
// names, so that a new coordinator can take it over.
type Winner struct {
	Task    TaskID
	Attempt AttemptID // zero records that the task has no winner any more
	Result  Result

	// A resumed job finds these out for itself, so they are not stored.
	PartsLost  bool `cbor:"-"` // the task must run again; its readers stand if its digest stays the same
	OutputLost bool `cbor:"-"` // its map output is no longer in shared storage
}
