package rpc

import (
	"time"

	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/protocol"
	"github.com/thresh/thresh/internal/rpc/wire"
)

// This file maps the types of package protocol to wire messages and back. Decoders use getters, since a peer may
// leave out any nested message.

// each converts a list. An empty one becomes nil.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func integers[To, From ~int | ~int64 | ~uint64](list []From) []To {
	return each(list, func(n From) To { return To(n) })
}

func texts[To, From string | []byte](list []From) []To {
	return each(list, func(text From) To { return To(text) })
}

func encodeJob(j protocol.Job) *wire.Job {
	return &wire.Job{
		Id:                 []byte(j.ID),
		Args:               texts[[]byte](j.Args),
		Dir:                []byte(j.Dir),
		Executable:         []byte(j.Executable),
		Terms:              []byte(j.Terms),
		Outputs:            texts[[]byte](j.Outputs),
		Journal:            []byte(j.Journal),
		Profiled:           j.Profiled,
		Shared:             []byte(j.Shared),
		WorkerTimeoutNanos: int64(j.WorkerTimeout),
		TaskTimeoutNanos:   int64(j.TaskTimeout),
	}
}

func decodeJob(j *wire.Job) protocol.Job {
	return protocol.Job{
		ID:            string(j.GetId()),
		Args:          texts[string](j.GetArgs()),
		Dir:           string(j.GetDir()),
		Executable:    string(j.GetExecutable()),
		Terms:         string(j.GetTerms()),
		Outputs:       texts[string](j.GetOutputs()),
		Journal:       string(j.GetJournal()),
		Profiled:      j.GetProfiled(),
		Shared:        string(j.GetShared()),
		WorkerTimeout: time.Duration(j.GetWorkerTimeoutNanos()),
		TaskTimeout:   time.Duration(j.GetTaskTimeoutNanos()),
	}
}

func encodeRecap(r protocol.Recap) *wire.RecapPage {
	return &wire.RecapPage{
		Answers: each(r.Answers, func(a plan.Answer) *wire.Answer { return &wire.Answer{Shape: []byte(a.Shape), Value: a.Value} }),
		Open: &wire.Round{
			Answers: int64(r.Open.Answers),
			Shape:   []byte(r.Open.Shape),
			Layout:  encodeLayout(r.Open.Layout),
			Spooled: each(r.Open.Spooled, encodeFile),
			Probes:  each(r.Open.Probes, func(p protocol.Probe) *wire.Probe { return &wire.Probe{File: encodeFile(p.File), Need: []byte(p.Need)} }),
		},
	}
}

func decodeRecap(r *wire.RecapPage) protocol.Recap {
	open := r.GetOpen()
	return protocol.Recap{
		Answers: each(r.GetAnswers(), func(a *wire.Answer) plan.Answer { return plan.Answer{Shape: string(a.GetShape()), Value: a.GetValue()} }),
		Open: protocol.Round{
			Answers: int(open.GetAnswers()),
			Shape:   string(open.GetShape()),
			Layout:  decodeLayout(open.GetLayout()),
			Spooled: each(open.GetSpooled(), decodeFile),
			Probes: each(open.GetProbes(), func(p *wire.Probe) protocol.Probe {
				return protocol.Probe{File: decodeFile(p.GetFile()), Need: string(p.GetNeed())}
			}),
		},
	}
}

func encodeHello(h protocol.Hello) *wire.Hello {
	return &wire.Hello{
		JobId:      []byte(h.JobID),
		Executable: []byte(h.Executable),
		Answers:    int64(h.Answers),
		Shape:      []byte(h.Shape),
		Terms:      []byte(h.Terms),
		Name:       []byte(h.Name),
		Addr:       []byte(h.Addr),
		Slots:      int64(h.Slots),
		Held:       integers[uint64](h.Held),
		Unfit:      []byte(h.Unfit),
		Diverged:   h.Diverged,
	}
}

func decodeHello(h *wire.Hello) protocol.Hello {
	return protocol.Hello{
		JobID:      string(h.GetJobId()),
		Executable: string(h.GetExecutable()),
		Answers:    int(h.GetAnswers()),
		Shape:      string(h.GetShape()),
		Terms:      string(h.GetTerms()),
		Name:       string(h.GetName()),
		Addr:       string(h.GetAddr()),
		Slots:      int(h.GetSlots()),
		Held:       integers[plan.AttemptID](h.GetHeld()),
		Unfit:      string(h.GetUnfit()),
		Diverged:   h.GetDiverged(),
	}
}

func encodeOrder(o protocol.Order) *wire.Order {
	order := &wire.Order{
		Welcome: uint64(o.Welcome),
		Cancel:  integers[uint64](o.Cancel),
		Discard: integers[uint64](o.Discard),
	}
	if o.End != nil {
		order.End = &wire.End{Error: []byte(o.End.Error), Resumable: o.End.Resumable}
	}
	return order
}

func decodeOrder(o *wire.Order) protocol.Order {
	order := protocol.Order{
		Welcome: plan.WorkerID(o.GetWelcome()),
		Cancel:  integers[plan.AttemptID](o.GetCancel()),
		Discard: integers[plan.AttemptID](o.GetDiscard()),
	}
	if end := o.GetEnd(); end != nil {
		order.End = &protocol.End{Error: string(end.GetError()), Resumable: end.GetResumable()}
	}
	return order
}

func encodeRequest(r protocol.Request) *wire.Request {
	return &wire.Request{
		Worker: uint64(r.Worker),
		Slot:   int64(r.Slot),
		Seq:    r.Seq,
		Report: encodeReport(r.Report),
		Last:   r.Last,
	}
}

func decodeRequest(r *wire.Request) protocol.Request {
	return protocol.Request{
		Worker: plan.WorkerID(r.GetWorker()),
		Slot:   int(r.GetSlot()),
		Seq:    r.GetSeq(),
		Report: decodeReport(r.GetReport()),
		Last:   r.GetLast(),
	}
}

func encodeReport(r *protocol.Report) *wire.Report {
	if r == nil {
		return nil
	}
	return &wire.Report{
		Attempt: uint64(r.Attempt),
		Outcome: int64(r.Outcome),
		Result:  encodeResult(r.Result),
		Failure: encodeFailure(r.Failure),
		Missing: uint64(r.Missing),
	}
}

func decodeReport(r *wire.Report) *protocol.Report {
	if r == nil {
		return nil
	}
	return &protocol.Report{
		Attempt: plan.AttemptID(r.GetAttempt()),
		Outcome: plan.Outcome(r.GetOutcome()),
		Result:  decodeResult(r.GetResult()),
		Failure: decodeFailure(r.GetFailure()),
		Missing: plan.AttemptID(r.GetMissing()),
	}
}

func encodeFailure(f protocol.Failure) *wire.Failure {
	return &wire.Failure{
		Message: []byte(f.Message), Detail: []byte(f.Detail), Permanent: f.Permanent, Exception: f.Exception,
		Input: []byte(f.Input), LastWords: []byte(f.LastWords),
	}
}

func decodeFailure(f *wire.Failure) protocol.Failure {
	return protocol.Failure{
		Message: string(f.GetMessage()), Detail: string(f.GetDetail()), Permanent: f.GetPermanent(), Exception: f.GetException(),
		Input: string(f.GetInput()), LastWords: string(f.GetLastWords()),
	}
}

func encodeAssignment(a protocol.Assignment) *wire.Assignment {
	return &wire.Assignment{
		Attempt:   uint64(a.Attempt),
		Round:     int64(a.Round),
		Task:      encodeTaskID(a.Task),
		Split:     each(a.Split, encodeRange),
		Inputs:    each(a.Inputs, encodeInput),
		Suspect:   a.Suspect,
		TraceFrom: a.TraceFrom,
	}
}

func decodeAssignment(a *wire.Assignment) protocol.Assignment {
	return protocol.Assignment{
		Attempt:   plan.AttemptID(a.GetAttempt()),
		Round:     int(a.GetRound()),
		Task:      decodeTaskID(a.GetTask()),
		Split:     each(a.GetSplit(), decodeRange),
		Inputs:    each(a.GetInputs(), decodeInput),
		Suspect:   a.GetSuspect(),
		TraceFrom: a.GetTraceFrom(),
	}
}

func encodeInput(i protocol.Input) *wire.Input {
	return &wire.Input{Stage: int64(i.Stage), Version: i.Version}
}

func decodeInput(i *wire.Input) protocol.Input {
	return protocol.Input{Stage: int(i.GetStage()), Version: i.GetVersion()}
}

func encodeBeat(b protocol.Beat) *wire.Beat {
	return &wire.Beat{Worker: uint64(b.Worker), Attempts: each(b.Attempts, encodeProgress)}
}

func decodeBeat(b *wire.Beat) protocol.Beat {
	return protocol.Beat{Worker: plan.WorkerID(b.GetWorker()), Attempts: each(b.GetAttempts(), decodeProgress)}
}

func encodeProgress(p protocol.Progress) *wire.Progress {
	return &wire.Progress{
		Attempt:  uint64(p.Attempt),
		Fraction: p.Fraction,
		Stats:    encodeStats(p.Stats),
		Place:    []byte(p.Place),
		Status:   []byte(p.Status),
		HotKeys:  each(p.HotKeys, encodeHotKey),
	}
}

func decodeProgress(p *wire.Progress) protocol.Progress {
	return protocol.Progress{
		Attempt:  plan.AttemptID(p.GetAttempt()),
		Fraction: p.GetFraction(),
		Stats:    decodeStats(p.GetStats()),
		Place:    string(p.GetPlace()),
		Status:   string(p.GetStatus()),
		HotKeys:  each(p.GetHotKeys(), decodeHotKey),
	}
}
