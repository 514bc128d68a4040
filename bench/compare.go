package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"
)

// A result is all that was measured of one workload. Subject[i] ran in the same round as Baseline[i].
type result struct {
	Workload   string   `json:"workload"`
	Command    []string `json:"command"`
	Against    string   `json:"against"`
	InputBytes int64    `json:"inputBytes"`
	Target     target   `json:"target"`
	Subject    []sample `json:"subject"`
	Baseline   []sample `json:"baseline,omitempty"` // none if its program is missing
	Slower     []rival  `json:"slower,omitempty"`   // the other baselines
	Missing    string   `json:"missing,omitempty"`  // a program that could not be run
}

// A rival is a baseline, and its runs.
type rival struct {
	Label   string   `json:"label"`
	Samples []sample `json:"samples"`
}

// compare runs the baselines and the subject in turn, and checks every output. The result is against the baseline whose
// median time is least. If a peer is missing, the subject runs without it.
func (r *runner) compare(ctx context.Context, w workload, pairs int) (result, error) {
	res := result{Workload: w.name, Command: w.subject.argv, Against: w.baselines[0].label, Target: w.target}
	if err := r.findAll(ctx, w.subject); err != nil {
		return res, err
	}
	// installed notes a missing peer in the result, and returns any other error.
	installed := func(c *command) (bool, error) {
		err := r.findAll(ctx, *c)
		if errors.Is(err, errNotInstalled) {
			res.Missing = err.Error()
			return false, nil
		}
		return err == nil, err
	}
	var baselines []command
	wanted := []*command{w.subject.reference}
	for _, c := range w.baselines {
		if ok, err := installed(&c); err != nil {
			return res, err
		} else if ok {
			baselines, wanted = append(baselines, c), append(wanted, c.reference)
		}
	}
	references := map[*command]digest{}
	for _, reference := range wanted {
		if reference == nil {
			continue
		}
		ok, err := installed(reference)
		if ok {
			_, references[reference], err = r.run(ctx, w, *reference, 0)
		}
		if err != nil {
			return res, err
		}
	}
	var err error
	if res.InputBytes, err = r.warm(w); err != nil {
		return res, err
	}

	// runChecked holds c's output against its reference, if it has one.
	runChecked := func(c command, expected time.Duration) (sample, digest, error) {
		s, got, err := r.run(ctx, w, c, expected)
		if want, ok := references[c.reference]; ok && err == nil {
			err = w.disagreement(c, *c.reference, got, want)
		}
		log.Printf("%s: %s took %.3f s", w.name, c.label, s.Seconds)
		return s, got, err
	}
	rivals, outputs := make([]rival, len(baselines)), make([]digest, len(baselines))
	for range pairs {
		var last sample
		for i, c := range baselines {
			if last, outputs[i], err = runChecked(c, 0); err != nil {
				return res, err
			}
			rivals[i] = rival{c.label, append(rivals[i].Samples, last)}
		}
		subject, got, err := runChecked(w.subject, time.Duration(last.Seconds*float64(time.Second)))
		for i := 0; i < len(baselines) && err == nil && w.subject.reference == nil; i++ {
			err = w.disagreement(w.subject, baselines[i], got, outputs[i])
		}
		if err != nil {
			return res, err
		}
		res.Subject = append(res.Subject, subject)
	}
	slices.SortFunc(rivals, func(a, b rival) int { return cmp.Compare(summary(a.Samples).Seconds, summary(b.Samples).Seconds) })
	if len(rivals) > 0 {
		res.Against, res.Baseline, res.Slower = rivals[0].Label, rivals[0].Samples, rivals[1:]
	}
	return res, nil
}

func (w workload) disagreement(a, b command, got, want digest) error {
	if err := w.match.check(got, want); err != nil {
		return fmt.Errorf("the outputs of %s and %s do not agree: %w", a.label, b.label, err)
	}
	return nil
}

// warm reads the inputs of both sides once, and returns the size of the subject's.
func (r *runner) warm(w workload) (subjectBytes int64, err error) {
	inputs := w.inputs()
	for i, d := range inputs {
		if slices.Contains(inputs[:i], d) {
			continue
		}
		size, err := r.data.warm(d)
		if err != nil {
			return 0, err
		}
		if slices.Contains(w.subject.inputs, d) {
			subjectBytes += size
		}
	}
	return subjectBytes, nil
}
