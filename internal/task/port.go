package task

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/shuffle"
)

// Port is where a stage's code writes to a shuffle.
type Port struct {
	// Combined says that the code puts a combiner in front of the port.
	Combined bool
	// Ranges is set if the shuffle is routed by range.
	Ranges *Broadcast
}

// Emitter is a Port, open for one attempt.
type Emitter struct {
	// Partition, if the code sets it, routes keys in place of the hash. A shuffle by range does not use it.
	Partition func(key []byte, partitions int) int
	// Route, if the code sets it, returns the part of a key that decides where it goes.
	Route func(key []byte) []byte
	// RouteText may be set beside Route if keys and their parts are strings. It spares the copy that decoding a key makes.
	RouteText func(key string) string
	// Flush, if the code sets it, is called last. It empties the combiner, and returns a digest of all that entered it.
	Flush func() uint64
	// Memory is for the combiner.
	Memory shuffle.Memory

	attempt           *Attempt
	port              *Port
	writer            *shuffle.Writer
	first, partitions int
	ranges            *shuffle.Ranges
	sampler           *shuffle.Sampler // in a sample, takes the place of the writer
}

// mapOutput is all that an attempt writes to shuffles.
type mapOutput struct {
	outbox   Outbox
	writer   *shuffle.Writer
	emitters []*Emitter // parallel to the stage's ports
}

// Port returns the emitter for a port, or nil if nothing needs the records from there.
func (a *Attempt) Port(port *Port) *Emitter {
	if i := slices.Index(a.code.Ports, port); i >= 0 {
		return a.mapOutput.emitters[i]
	}
	return nil
}

// openPorts also shares out the memory for writing: all of it, or less than half if the attempt has to sort its input.
func (a *Attempt) openPorts() error {
	if len(a.code.Ports) == 0 {
		return nil
	}
	p, out := &a.env.Plan, &a.mapOutput
	partitions := p.FirstPartition(plan.Edge{Stage: a.Task().Stage, Index: len(a.code.Ports)})
	var err error
	if out.outbox, err = a.env.Exchange.Create(a.ctx, a.Task(), a.ID(), partitions); err != nil {
		return err
	}
	a.Defer(out.outbox.Abort)

	share := len(a.memory)
	if a.stage.Shuffle != plan.None {
		share = share * 3 / 8
	}
	memory := a.memory.Take(share)
	combiners := 0
	for _, port := range a.code.Ports {
		if port.Combined {
			combiners++
		}
	}
	if combiners > 0 {
		share /= 3
	}
	out.writer = shuffle.NewWriter(out.outbox, partitions, memory.Take(min(share, out.outbox.SpillSize())))

	for i, port := range a.code.Ports {
		e := &Emitter{attempt: a, port: port, writer: out.writer, partitions: p.Partitions[a.stage.ToShuffles[i]],
			first: p.FirstPartition(plan.Edge{Stage: a.Task().Stage, Index: i})}
		if port.Combined {
			e.Memory = memory.Take(len(memory) / combiners)
			combiners--
		}
		if a.Sampling() {
			e.sampler = shuffle.NewSampler(p.Partitions[p.Sampled(a.stage.ToShuffles[i])])
		} else if port.Ranges != nil {
			e.ranges = a.Broadcast(port.Ranges).(*shuffle.Ranges)
		}
		out.emitters = append(out.emitters, e)
	}
	return nil
}

// LoadRanges is the Broadcast.Load that cuts key ranges from samples.
func LoadRanges(a *Attempt, samples int) (any, error) {
	var keys [][]byte
	err := a.ReadBroadcast(samples, func(key, _ []byte) bool {
		keys = append(keys, bytes.Clone(key))
		return true
	})
	return shuffle.NewRanges(keys, a.env.Plan.Partitions[a.env.Plan.Sampled(samples)]), err
}

// Partitions is the shuffle's number of partitions.
func (e *Emitter) Partitions() int { return e.partitions }

// Add copies a record into the shuffle.
func (e *Emitter) Add(key, value []byte) { e.AddUnder(key, key, value) }

// AddUnder is Add for a record that is sorted by key, but goes where route does.
func (e *Emitter) AddUnder(route, key, value []byte) {
	if e.Route != nil {
		route = e.Route(route)
	}
	e.place(route, key, value)
}

// AddText is Add for a key that is a string.
func (e *Emitter) AddText(key string, value []byte) {
	if e.RouteText == nil {
		e.Add(bytesOf(key), value)
		return
	}
	e.place(bytesOf(e.RouteText(key)), bytesOf(key), value)
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func (e *Emitter) place(route, key, value []byte) {
	var partition int
	switch {
	case e.attempt.err != nil:
		return
	case e.ranges != nil:
		partition = e.ranges.Partition(route)
	case e.sampler != nil:
		e.sampler.Add(route)
		return
	case e.Partition != nil:
		if partition = e.Partition(route, e.partitions); partition < 0 || partition >= e.partitions {
			message := fmt.Sprintf("the partitioner returned %d, which is not from 0 to %d", partition, e.partitions-1)
			e.attempt.FailRecord(&protocol.Failure{Message: message, Permanent: true})
			return
		}
	case e.partitions > 1:
		partition = shuffle.HashPartition(route, e.partitions)
	}
	if err := e.writer.Add(e.first+partition, key, value); err != nil {
		e.attempt.Fail(err)
	}
}

func (a *Attempt) closePorts() error {
	out := &a.mapOutput
	if out.writer == nil {
		return nil
	}
	digests := make([]uint64, len(out.emitters))
	for i, e := range out.emitters {
		if e.Flush != nil {
			digests[i] = e.Flush()
		}
		if e.sampler != nil {
			for _, key := range e.sampler.Summary(e.port.Combined) {
				a.Fail(out.writer.Add(e.first, key, nil))
			}
		}
	}
	if a.err != nil {
		return a.err
	}
	if err := out.writer.Close(); err != nil {
		return err
	}
	indexes, err := out.outbox.Close()
	if err != nil {
		return err
	}

	a.result.Output = plan.MapOutput{Task: a.Task(), Attempt: a.ID(), Bytes: out.writer.Written(), Indexes: indexes}
	for i, e := range out.emitters {
		if e.Flush == nil {
			digests[i] = out.writer.Digest(e.first, e.first+e.partitions)
		} else if e.ranges != nil { // the same records are another output if they are divided otherwise
			digests[i] = shuffle.Mix(digests[i], e.ranges.Digest())
		}
		a.result.Output.Digest = shuffle.Mix(a.result.Output.Digest, digests[i])
		a.noteAffinity(e, a.stage.ToShuffles[i])
	}
	return nil
}

// noteAffinity names the task that will read most of what a port wrote, if there is one.
func (a *Attempt) noteAffinity(e *Emitter, shuffleIndex int) {
	reader := a.env.Plan.Reader(shuffleIndex)
	partition, bytes := e.writer.Largest(e.first, e.first+e.partitions)
	if reader == plan.None || bytes < 2*e.writer.Written()/int64(e.partitions+1) {
		return
	}
	task := plan.TaskID{Stage: reader, Index: partition - e.first}
	if a.env.Plan.Shuffles[shuffleIndex].Routing == plan.Forward {
		task.Index = a.Task().Index
	}
	a.result.Affinity = append(a.result.Affinity, plan.Affinity{Task: task, Bytes: bytes})
}
