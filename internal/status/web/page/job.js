const failureOutcomes = new Set(['failed', 'lost', 'fetch failed']);

// emptyReport stands for a job that has never answered.
const emptyReport = {name: '', state: 'running', counters: {}, steps: [], workers: [], attempts: []};

// Job gathers a run of updates, or one whole report. Taking an update costs time in proportion to what is new in it.
class Job {
  ended = [];
  running = [];
  failures = [];
  steps = new Map(); // by name
  workers = new Map(); // by id
  answers = false; // updates are arriving

  absorb(report) {
    this.report = report;
    for (const step of report.steps) {
      if (!this.steps.has(step.name)) this.steps.set(step.name, new Step(this.colourFor(step.kind)));
      Object.assign(this.steps.get(step.name), {lost: 0}, step, {running: [], left: report.left?.[step.name]});
    }
    for (const worker of report.workers) {
      const known = this.workers.get(worker.id) ?? {finished: 0, failed: 0, bytes: 0, attempts: []};
      this.workers.set(worker.id, Object.assign(known, worker));
    }
    this.running = [];
    for (const attempt of report.attempts) this.add(attempt);
    for (const step of this.steps.values()) step.measure(report.state !== 'running');
    return this;
  }

  // state is the report's, except that a job is running only for as long as it says so.
  get state() {
    return this.report.state === 'running' && !this.answers ? 'silent' : this.report.state;
  }

  // begin is where the time axes start. Earlier rounds' attempts are not kept, and would leave them blank.
  get begin() {
    return this.report.round > 1 ? Math.min(this.firstStart, this.report.elapsed) : 0;
  }

  get firstStart() {
    return Math.min(...[...this.steps.values()].map(step => step.first));
  }

  // wholeReport undoes the cutting of a report into updates.
  wholeReport() {
    const {waiting, left, more, last, ...report} = this.report;
    return {...report, attempts: [...this.ended, ...this.running]};
  }

  // Steps of one kind take turns at two colours, so that neighbours differ.
  colourFor(kind) {
    const earlier = [...this.steps.values()].filter(step => step.kind === kind).length;
    return kind === 'map' || kind === 'reduce' ? `${kind}-${earlier % 2}` : 'other';
  }

  add(attempt) {
    const step = this.steps.get(attempt.step), worker = this.workers.get(attempt.worker);
    step.first = Math.min(step.first, attempt.start);
    step.last = Math.max(step.last, attempt.end);
    if (attempt.outcome === 'running') {
      this.running.push(attempt);
      step.running.push(attempt);
      return;
    }
    this.ended.push(attempt);
    worker.attempts.push(attempt);
    if (attempt.outcome === 'finished') {
      worker.finished++;
      if (!step.skims) worker.bytes += attempt.stats.bytes_in;
      step.durations.push(attempt.end - attempt.start);
      step.winners[attempt.task] = attempt;
    } else if (failureOutcomes.has(attempt.outcome)) {
      worker.failed++;
      this.failures.push(attempt);
    }
  }

  isStraggler(attempt) {
    const took = attempt.end - attempt.start, {median} = this.steps.get(attempt.step);
    return took > 3 * median && took > median + 1;
  }
}

class Step {
  first = Infinity;
  last = 0;
  durations = []; // of finished attempts
  median = Infinity;
  measured = 0; // how many durations the median stands on
  winners = []; // the attempt that finished each task

  constructor(colour) {
    this.colour = colour;
  }

  // A sample or a survey is counted for all of its input, and reads little of it.
  get skims() {
    return this.kind === 'sample' || this.kind === 'survey';
  }

  // measure sorts only when there are a tenth more durations, so its cost over the job stays near that of one sort.
  measure(final) {
    const n = this.durations.length;
    if (n < 3 || (n < this.measured * 1.1 && !final)) return;
    this.measured = n;
    this.median = Float64Array.from(this.durations).sort()[n >> 1];
  }
}
