package plan

// Result is all that a finished attempt leaves behind. Only the winning attempt's counts.
type Result struct {
	Output   MapOutput
	Parts    []Part
	Stats    Stats
	Counters map[string]int64 // the user's
	HotKeys  []HotKey         // a reduce's few largest groups, largest first
	Affinity []Affinity       // the few tasks that will read most of Output
	Warnings []Warning        // also of an attempt that failed, since they may explain why
}

// MapOutput says where an attempt's records for later stages lie. It is one file, with a segment for each partition.
// It is a cache: it may vanish at any time, and the task then runs again.
type MapOutput struct {
	Task    TaskID
	Attempt AttemptID
	Addr    string // of the worker that serves it; empty in shared storage
	Bytes   int64
	Indexes []int64      // what its store needs to read it: for a shuffle.File, the offset and the length of each spill's index
	Empty   PartitionSet `cbor:",omitzero"` // nobody need ask for these
	Digest  uint64       // of the records before combining: equal digests make two outputs interchangeable
}

// PartitionSet is some of a map output's partitions, in a fixed size. If there are more partitions than bits, each bit
// stands for several neighbours.
type PartitionSet [4]uint64

func (s *PartitionSet) bit(partition, partitions int) (word *uint64, mask uint64) {
	i := partition * 64 * len(s) / partitions
	return &s[i/64], 1 << (i % 64)
}

// Add adds one of so many partitions, with its neighbours.
func (s *PartitionSet) Add(partition, partitions int) {
	word, mask := s.bit(partition, partitions)
	*word |= mask
}

// Has reports whether s has one of so many partitions.
func (s *PartitionSet) Has(partition, partitions int) bool {
	word, mask := s.bit(partition, partitions)
	return *word&mask != 0
}

// Complement is the partitions that s does not have.
func (s *PartitionSet) Complement() PartitionSet { return PartitionSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// Segment is one partition of one map output, which has so many.
type Segment struct {
	Output                *MapOutput
	Partition, Partitions int
}

// AllPartitions makes a Segment the whole of its output.
const AllPartitions = -1

// RejectedName is that of the parts that hold skipped records. They go with the first sink, whatever that is.
// They are joined into one file, which is never compressed.
const RejectedName = "_rejected.jsonl"

// Part is one file of a sink, complete and durable, that waits for the job to commit.
type Part struct {
	Sink     int
	Name     string // its final name within the output, with slashes: "en/part-00003.gz"
	Staged   string // where it lies until then; no two attempts share one
	Bytes    int64  // as stored
	Records  int64
	Checksum string // of the stored bytes
	Version  string // of the staged file, once it was complete; may be empty
}

// Stats is what an attempt has done.
type Stats struct {
	RecordsIn     int64
	BytesIn       int64 // stored bytes of input files, or of fetched map output
	RecordsOut    int64 // to sinks
	BytesOut      int64 // before any --compress
	ShuffledBytes int64 // written as map output
	SpilledBytes  int64 // written to scratch because it did not fit in memory
	Rejected      int64 // bad records skipped
	RejectedFiles int64 // damaged files skipped
	EmptyRows     int64 // of tables, left out

	CompressedIn  int64 // of BytesIn, those in files that are compressed, or Parquet
	StoredOut     int64 // BytesOut, after any compression
	CompressedOut int64 // of StoredOut, those in parts that are compressed, or Parquet
}

// Add adds other to s.
func (s *Stats) Add(other Stats) {
	s.RecordsIn += other.RecordsIn
	s.BytesIn += other.BytesIn
	s.RecordsOut += other.RecordsOut
	s.BytesOut += other.BytesOut
	s.ShuffledBytes += other.ShuffledBytes
	s.SpilledBytes += other.SpilledBytes
	s.Rejected += other.Rejected
	s.RejectedFiles += other.RejectedFiles
	s.EmptyRows += other.EmptyRows
	s.CompressedIn += other.CompressedIn
	s.StoredOut += other.StoredOut
	s.CompressedOut += other.CompressedOut
}

// Times is s with every count multiplied.
func (s Stats) Times(n int64) Stats {
	return Stats{
		n * s.RecordsIn, n * s.BytesIn, n * s.RecordsOut, n * s.BytesOut, n * s.ShuffledBytes, n * s.SpilledBytes,
		n * s.Rejected, n * s.RejectedFiles, n * s.EmptyRows, n * s.CompressedIn, n * s.StoredOut, n * s.CompressedOut,
	}
}

// Warning is a reason to think that the input does not mean what the job takes it to mean.
type Warning struct {
	File   string // empty if it is not about a file
	Place  string // the first record that drew it, or the file
	Reason string
}

// WarnedFiles is how many files are named for one reason, so that a folder of like files does not flood the terminal.
const WarnedFiles = 5

// HotKey is a key with many values.
type HotKey struct {
	Key     string // as text, cut short
	Records int64
}

// Affinity says that Bytes of a map output are for Task, which had better run where they lie.
type Affinity struct {
	Task  TaskID
	Bytes int64
}
