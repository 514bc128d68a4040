// Bench measures Thresh side by side with the programs that people would otherwise use.
//
//	go run ./bench [flags] [WORKLOAD|GROUP...]
//
// A workload is commands on generated data: a subject, and baselines, of which it is held against the fastest. They run
// in turn, on a warm cache. A time is the whole process's, until its output is synced to disk, and counts only if that output
// is right. Single times are noisy, so the figure to quote is the median of the pairs' ratios.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

type options struct {
	dir, thresh string
	json, chart string
	scale       float64
	pairs       int
	generate    bool
}

func main() {
	log.SetFlags(0)
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	var o options
	flag.StringVar(&o.dir, "dir", filepath.Join(cache, "thresh-bench"), "keep data, outputs and scratch in this `folder`")
	flag.StringVar(&o.thresh, "thresh", "", "measure this `executable` (default: build ./cmd/thresh)")
	flag.StringVar(&o.json, "json", "", "add the figures to this `file`")
	flag.StringVar(&o.chart, "chart", "", "draw the figures as an SVG `file`; with -json and no workload, run nothing")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the size of the data; the targets are meant for 1")
	flag.IntVar(&o.pairs, "pairs", 5, "runs of each side")
	flag.BoolVar(&o.generate, "generate", false, "generate the data, and run nothing")
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil && (o.pairs < 1 || !(o.scale > 0)) {
		err = errors.New("-pairs and -scale must be above 0")
	}
	if err != nil {
		log.Print("bench: ", err)
		os.Exit(2)
	}
	if o.chart != "" && o.json != "" && flag.NArg() == 0 {
		err = redraw(o)
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = benchmark(ctx, o, chosen)
		stop()
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func usage() {
	out := flag.CommandLine.Output()
	fmt.Fprint(out, "Usage: go run ./bench [flags] [WORKLOAD|GROUP...]\n\n")
	flag.PrintDefaults()
	fmt.Fprint(out, "\nGroups and their workloads. With none named, all run but scale, which needs 40 GB of disk.\n")
	for _, g := range groups {
		fmt.Fprintf(out, "  %-8s", g.name)
		for _, w := range g.workloads {
			fmt.Fprint(out, " ", w.name)
		}
		fmt.Fprintln(out)
	}
}

// benchmark goes on after a workload fails, and saves after each, since the whole takes long.
func benchmark(ctx context.Context, o options, chosen []workload) error {
	data, err := openStore(o.dir, o.scale)
	if err != nil {
		return err
	}
	var inputs []*dataset
	for _, w := range chosen {
		inputs = append(inputs, w.inputs()...)
	}
	if o.generate {
		return data.generate(ctx, inputs)
	}
	fresh, saved := newFigures(o.scale), newFigures(o.scale)
	if o.json != "" {
		if err := saved.resume(o.json); err != nil {
			return err
		}
	}
	if err := data.generate(ctx, inputs); err != nil {
		return err
	}
	r, err := newRunner(data, o.thresh)
	if err != nil {
		return err
	}
	var failures []error
	for _, w := range chosen {
		result, err := r.compare(ctx, w, o.pairs)
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
			break
		}
		if err != nil {
			log.Printf("%s: failed", w.name)
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
			continue
		}
		fresh.add(result)
		saved.add(result)
		if o.json != "" {
			failures = append(failures, saved.save(o.json))
		}
	}
	fmt.Print(fresh.table())
	if o.chart != "" {
		failures = append(failures, saved.saveChart(o.chart))
	}
	return errors.Join(append(failures, r.close())...)
}

func redraw(o options) error {
	saved, err := loadFigures(o.json)
	if err != nil {
		return err
	}
	fmt.Print(saved.table())
	return saved.saveChart(o.chart)
}
