package flow

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/thresh/thresh/internal/codec"
)

// A generator that each task ran would give numbers that depend on how the input was cut. So a record's random number
// is a hash: of the seed, of the record, and of its place, which tells it from its equals.

// Sample passes on each record with the given probability.
func Sample[T any](in Data[T], fraction float64, seed uint64) Data[T] {
	if !(fraction >= 0 && fraction <= 1) {
		in.Builder.Misuse("Sample was asked for a fraction of %v, which must be from 0 to 1", fraction)
	}
	return withDraws(in, seed, func(draw uint64, record T, send func(T)) {
		if float64(draw>>11) < fraction*(1<<53) {
			send(record)
		}
	})
}

// Permute sorts the records by their random numbers. Those differ from the numbers of a Sample with the same seed.
func Permute[T any](in Data[T], seed uint64, given []Option) Data[T] {
	drawn := withDraws(in, ^seed, func(draw uint64, record T, send func(pair[uint64, T])) { send(pair[uint64, T]{draw, record}) })
	return SortByKey[uint64, T](drawn, given)
}

// withDraws calls use with each record and its random number.
func withDraws[T, U any](in Data[T], seed uint64, use func(draw uint64, record T, send func(U))) Data[U] {
	values := ValueCodec[T](in.Builder)
	if slices.ContainsFunc(in.nodes, func(n *node[T]) bool { return !n.placed }) {
		in = groupEquals(in, values)
	}
	return pass(in, func(t *Task, branch int, send func(U)) func(T) {
		places, encoder := places{task: t, branch: uint64(branch)}, &codec.Encoder[T]{Codec: values}
		var hashed []byte
		return func(record T) {
			if !t.Attempt.Failed() {
				hashed = places.appendNext(hashed[:0])
				use(xxh3.HashSeed(encoder.Encode(record), xxh3.HashSeed(hashed, seed)), record, send)
			}
		}
	})
}

// places numbers the records that pass a node. A place is the task's input record or key, and how many records have
// already come of that.
type places struct {
	task   *Task
	branch uint64 // of a Union, whose branches may have the same input
	input  uint64 // tells when the task has moved on
	count  uint64

	file     string
	fileHash uint64
}

func (p *places) appendNext(dst []byte) []byte {
	cursor := p.task.Attempt.Cursor()
	input, place := uint64(cursor.Records), uint64(cursor.Offset)
	if p.task.key != nil {
		place = xxh3.Hash(*p.task.key)
		input = place
	} else if cursor.File != p.file {
		p.file, p.fileHash = cursor.File, xxh3.HashString(p.task.Attempt.RelativeFile())
	}
	if p.count++; input != p.input {
		p.input, p.count = input, 0
	}
	for _, word := range [...]uint64{p.branch, p.fileHash, place, p.count} {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// groupEquals gives records a place, by a shuffle whose key is a hash of the record.
func groupEquals[T any](in Data[T], values codec.Codec[T]) Data[T] {
	hashed := pass(in, func(_ *Task, _ int, send func(pair[xxh3.Uint128, T])) func(T) {
		encoder := &codec.Encoder[T]{Codec: values}
		return func(record T) { send(pair[xxh3.Uint128, T]{xxh3.Hash128(encoder.Encode(record)), record}) }
	})
	return SortByKey[xxh3.Uint128, T](hashed, nil)
}
