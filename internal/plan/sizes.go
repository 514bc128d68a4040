package plan

// MaxPartitions keeps the number of a part to five digits.
const MaxPartitions = 100_000

const (
	mib = 1 << 20

	maxDefaultPartitions = 8192

	maxSplit = 64 * mib
	minSplit = mib / 4
	// tasksPerSlot evens out the end of a stage, and bounds the work that dies with a worker.
	tasksPerSlot = 4
)

// OpeningCost is how many bytes could be read in the time that opening a file takes. Each file that is packed into a
// split counts for that much more than its size, so that tiny files too are spread over tasks.
const OpeningCost = 8 << 10

// DefaultSplitSize cuts the given input into tasks that share out evenly among the slots.
func DefaultSplitSize(bytes int64, files, slots int) int64 {
	// Only half of the opening cost is allowed for, so many tiny files make up to twice as many tasks. A job without
	// a shuffle writes a part for each task, so a change here would change released outputs.
	bytes += int64(files) * OpeningCost / 2
	rounds := max(ceilDiv(bytes, maxSplit*int64(slots)), tasksPerSlot)
	return max(ceilDiv(bytes, rounds*int64(slots)), minSplit)
}

// DefaultPartitions depends on the size of the input alone, so that the parts are the same on any machine. While they
// are few, partitions are small enough to sort in the cache. Up to 32 GiB a partition is at most 32 MiB, which sorts in a
// slot's memory. Past that partitions grow instead, since every map output has a segment for each.
func DefaultPartitions(bytes int64) int {
	switch {
	case bytes <= 16*8*mib:
		return int(min(max(ceilDiv(bytes, mib), 1), 16))
	case bytes <= 64*32*mib:
		return int(min(ceilDiv(bytes, 8*8*mib)*8, 64))
	case bytes <= 1024*32*mib:
		return int(ceilDiv(bytes, 8*32*mib) * 8)
	default:
		return int(min(max(ceilDiv(bytes, 512*mib), 1024), maxDefaultPartitions))
	}
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
