package web

import (
	"maps"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/thresh/thresh/internal/coordinator/snapshot"
	"github.com/thresh/thresh/internal/status/report"
)

// metricsHandler uses Prometheus's encoder without its client, which imports expvar. That would publish the command line
// of every program that imports Thresh on its http.DefaultServeMux.
func metricsHandler(take func() snapshot.Job) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		job, m := take(), metrics{}
		job.Ended = nil
		m.collect(report.New(job))
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		for _, name := range slices.Sorted(maps.Keys(m)) {
			_, _ = expfmt.MetricFamilyToText(w, m[name]) // fails only if the client has left
		}
	}
}

type metrics map[string]*dto.MetricFamily

// collect publishes the job's totals as gauges, not counters: they fall when a finished task's output is lost.
func (m metrics) collect(job report.Report) {
	m.gauge("job_info", "The job's name and state.", 1, map[string]string{"name": job.Name, "state": job.State})
	m.gauge("elapsed_seconds", "Time since the job started.", job.Elapsed, nil)
	m.gauge("input_records", "Records read from input files by finished tasks.", float64(job.Totals.RecordsIn), nil)
	m.gauge("input_bytes", "Bytes read from input files by finished tasks.", float64(job.Totals.BytesIn), nil)
	m.gauge("output_records", "Records written by finished tasks.", float64(job.Totals.RecordsOut), nil)
	m.gauge("output_bytes", "Bytes written by finished tasks.", float64(job.Totals.BytesOut), nil)
	m.gauge("shuffled_bytes", "Map output written by finished tasks.", float64(job.Totals.ShuffledBytes), nil)
	m.gauge("spilled_bytes", "Bytes that did not fit in memory.", float64(job.Totals.SpilledBytes), nil)
	m.gauge("rejected_records", "Bad records skipped.", float64(job.Totals.Rejected), nil)
	m.counter("retries_total", "Attempts that failed or were lost.", job.Retries)
	m.counter("backups_total", "Backup attempts started.", job.Backups)
	if job.Round > 0 {
		m.gauge("round", "The round that the steps belong to.", float64(job.Round), nil)
		m.gauge("kept_bytes", "Data that earlier rounds have stored.", float64(job.KeptBytes), nil)
	}
	for name, n := range job.Counters {
		m.gauge("user_counter", "The job's own counters.", float64(n), map[string]string{"name": name})
	}

	var workers, slots int
	for _, worker := range job.Workers {
		if worker.Gone == "" {
			workers++
			slots += worker.Slots
		}
	}
	m.gauge("workers", "Workers at work.", float64(workers), nil)
	m.gauge("slots", "Attempts that the workers can run at once.", float64(slots), nil)
	m.counter("workers_gone_total", "Workers that left or were lost.", len(job.Workers)-workers)

	running := map[string]float64{}
	for _, attempt := range job.Attempts {
		running[attempt.Step]++
	}
	for _, step := range job.Steps {
		labels := map[string]string{"step": step.Name}
		m.gauge("step_tasks", "Tasks of the step.", float64(step.Tasks), labels)
		m.gauge("step_tasks_done", "Finished tasks of the step.", float64(step.Done), labels)
		m.gauge("step_attempts_running", "Running attempts of the step.", running[step.Name], labels)
		m.gauge("step_progress_ratio", "Share of the step's work that is done.", step.Fraction, labels)
		m.gauge("step_read_bytes", "Bytes read by the step's finished tasks.", float64(step.Stats.BytesIn), labels)
	}
}

func (m metrics) gauge(name, help string, value float64, labels map[string]string) {
	metric := &dto.Metric{Gauge: &dto.Gauge{Value: &value}}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		metric.Label = append(metric.Label, &dto.LabelPair{Name: &label, Value: new(labels[label])})
	}
	m.add(name, help, dto.MetricType_GAUGE, metric)
}

func (m metrics) counter(name, help string, value int) {
	m.add(name, help, dto.MetricType_COUNTER, &dto.Metric{Counter: &dto.Counter{Value: new(float64(value))}})
}

func (m metrics) add(name, help string, kind dto.MetricType, metric *dto.Metric) {
	if m[name] == nil {
		m[name] = &dto.MetricFamily{Name: new("thresh_" + name), Help: &help, Type: &kind}
	}
	m[name].Metric = append(m[name].Metric, metric)
}
