// How an attempt looks. Whatever deserves attention has a shape as well as a colour, drawn at a size that shows
// however short the attempt was.
const looks = {
  finished: {},
  running: {hollow: true},
  straggler: {colour: 'slow', mark: 'M-3 0 a3 3 0 1 0 6 0 a3 3 0 1 0 -6 0', ink: 'warn'},
  backup: {mark: 'M0 -4 L4 0 L0 4 L-4 0 Z', ink: 'text'},
  cancelled: {colour: 'idle', thin: true},
  failed: {colour: 'bad', mark: 'M-3.5 -3.5 L3.5 3.5 M3.5 -3.5 L-3.5 3.5', ink: 'bad'},
  lost: {colour: 'bad', hollow: true, mark: 'M0 -4 L4 3 L-4 3 Z', ink: 'bad'},
};

function lookOf(job, attempt) {
  switch (attempt.outcome) {
    case 'failed': return looks.failed;
    case 'lost': case 'fetch failed': return looks.lost;
  }
  if (attempt.backup) return looks.backup;
  return job.isStraggler(attempt) ? looks.straggler : looks[attempt.outcome];
}

function paintBar(sheet, look, stepColour, x, y, width, height) {
  const colour = look.colour ?? stepColour;
  if (look.thin) return sheet.box(colour, x, y + height / 3, width, height / 3);
  sheet.box(colour, x, y, width, height, look.hollow ? 0.3 : 1);
  if (look.hollow && height > 3) sheet.outline(colour, x, y, width, height);
}

function paintMark(sheet, look, x, y) {
  const {pen} = sheet, shape = look.shape ??= new Path2D(look.mark);
  pen.translate(x, y);
  pen.lineJoin = pen.lineCap = 'round';
  for (const [colour, width] of [['card', 5], [look.ink, 2]]) {
    sheet.use(colour);
    pen.lineWidth = width;
    pen.fill(shape);
    pen.stroke(shape);
  }
  pen.lineWidth = 1;
  pen.translate(-x, -y);
}

function drawLegend() {
  $('legend').replaceChildren(...Object.entries(looks).map(([name, look]) => {
    const canvas = element('canvas'), sheet = new Sheet(canvas, 16, 28);
    paintBar(sheet, look, 'map-0', 0, 1, 28, 14);
    if (look.mark) paintMark(sheet, look, 14, 8);
    return element('li', '', canvas, name);
  }));
}

const taskName = attempt => `${attempt.step} task ${attempt.task}`;

function outcomeInWords(job, attempt) {
  const notes = [attempt.backup && 'a backup', job.isStraggler(attempt) && 'a straggler'].filter(Boolean);
  const verb = attempt.outcome !== 'running' ? `${attempt.outcome} after` : job.state === 'silent' ? 'last seen running for' : 'running for';
  return [`${verb} ${duration(attempt.end - attempt.start)}`, ...notes].join(', ');
}

function causeOf(job, attempt) {
  if (attempt.outcome !== 'lost') return attempt.error ?? '';
  return `worker lost: ${job.workers.get(attempt.worker).gone ?? 'it no longer runs the attempt'}`;
}

function attemptFacts(job, attempt) {
  const {stats} = attempt, block = text => text && element('pre', '', text);
  const facts = {
    Attempt: `${attempt.id} on ${job.workers.get(attempt.worker).name}, from ${duration(attempt.start)}: ${outcomeInWords(job, attempt)}`,
    Input: attempt.input,
    Read: stats.bytes_in + stats.records_in > 0 && `${size(stats.bytes_in)}, ${counted(stats.records_in, 'record')}`,
    Spilled: stats.spilled_bytes > 0 && size(stats.spilled_bytes),
    Status: attempt.status,
    Error: block(causeOf(job, attempt)),
    Output: block(attempt.detail),
  };
  return element('dl', 'facts', ...Object.entries(facts).filter(([, value]) => value)
    .flatMap(([name, value]) => [element('dt', '', name), element('dd', '', value)]));
}

// sequel says what has become of a failed attempt's task.
function sequel(job, failure) {
  const step = job.steps.get(failure.step);
  if (step.winners[failure.task]?.end > failure.end) return '✓ retried';
  return job.state === 'running' && step.running.some(attempt => attempt.task === failure.task) ? 'retrying' : '';
}

// FailureList only ever appends, so that a failure that the reader has opened stays open.
class FailureList {
  limit = 10;

  draw(job) {
    const list = $('failures');
    if (job !== this.job) list.replaceChildren();
    this.job = job;
    if (!show('failures-section', job.failures.length)) return;
    setText($('failure-count'), grouped(job.failures.length));
    show('more-failures', job.failures.length > this.limit);
    for (const attempt of job.failures.slice(list.children.length, this.limit)) {
      const summary = element('summary', '',
        element('span', 'failed', attempt.outcome), element('strong', '', taskName(attempt)),
        element('span', 'quiet', `${job.workers.get(attempt.worker).name} at ${duration(attempt.end)}`),
        element('span', 'sequel'), element('span', 'cause', attempt.input ?? ''), element('code', 'cause', causeOf(job, attempt)));
      list.append(element('details', '', summary, attemptFacts(job, attempt)));
    }
    list.querySelectorAll('.sequel').forEach((node, i) => setText(node, sequel(job, job.failures[i])));
  }

  showMore() {
    this.limit += 100;
    this.draw(this.job);
  }
}
