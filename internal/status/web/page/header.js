const stateNames = {
  running: '▶ Running', silent: '? No answer', succeeded: '✓ Succeeded', failed: '✕ Failed', interrupted: '■ Interrupted',
};

function drawTitle({state, report}) {
  document.title = `${stateNames[state]} · ${report.name || 'Thresh'}`;
}

function drawHeader({state, report}) {
  setText($('name'), report.name);
  setText($('state'), stateNames[state]);
  $('state').className = `badge ${state}`;
  setText($('clock'), report.started ? `Started ${new Date(report.started).toLocaleString()}` : '');
}

function drawNotices({state, report}, isSaved) {
  const allDone = report.steps.length > 0 && report.steps.every(step => step.done === step.tasks);
  const {error, waiting = allDone ? 'all tasks are done; their results are being printed or collected' : ''} = report;
  if (show('error', error)) setText($('error'), error);
  if (show('waiting', waiting && state === 'running')) setText($('waiting'), `${waiting[0].toUpperCase()}${waiting.slice(1)}.`);
  if (!show('ended', state === 'silent' || (state !== 'running' && !isSaved))) return;
  setText($('ended-text'), state !== 'silent' ? 'The job has ended, and no longer serves this page. A reload will lose it.'
    : isSaved ? 'The job had stopped answering when this page was saved. This is the last that was heard of it.'
    : 'The job does not answer: it may be suspended, killed or cut off. This is the last that was heard of it, and a reload may lose it.');
  show('save', !isSaved && report.totals);
}

function drawTotals(job) {
  const {totals, elapsed, retries, backups, round, kept_bytes} = job.report;
  if (!totals) return;
  const soFar = job.state === 'running' || job.state === 'silent' ? ' by finished tasks' : '';
  const figures = [
    ['Time', duration(elapsed), job.state === 'running' ? `${counted(job.running.length, 'attempt')} running` : ''],
    [`Read${soFar}`, size(totals.bytes_in), counted(totals.records_in, 'record')],
    ['Shuffled', size(totals.shuffled_bytes), `${size(totals.spilled_bytes)} spilled`],
    ['Written', size(totals.bytes_out), counted(totals.records_out, 'record')],
    ['Failed attempts', grouped(retries), counted(backups, 'backup')],
  ];
  if (round) figures.push(['Round', grouped(round), `${size(kept_bytes ?? 0)} kept`]);
  if (totals.rejected > 0) figures.push(['Bad records', grouped(totals.rejected), 'skipped']);
  if (job.state === 'running') figures.push(['Time left', ...timeLeft(job)]);
  fill($('totals'), figures.map(([name, figure, note]) =>
    element('div', '', element('dt', '', name), element('dd', 'figure', figure), element('dd', 'quiet', note))));
}

// timeLeft is that of the slowest step under way. A step that has not begun has no pace to go by, so those are only counted.
function timeLeft(job) {
  const unfinished = [...job.steps.values()].filter(step => step.done < step.tasks);
  const [slowest] = unfinished.filter(step => step.left).sort((a, b) => b.left - a.left);
  if (!slowest) return ['–', 'not known yet'];
  const others = unfinished.filter(step => !step.left).length;
  return [roughly(slowest.left), `in ${slowest.name}${others > 0 ? `, then ${counted(others, 'step')}` : ''}`];
}
