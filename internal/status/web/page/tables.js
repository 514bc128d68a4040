const stateNames = {running: '▶ Running', succeeded: '✓ Succeeded', failed: '✕ Failed', interrupted: '■ Interrupted'};

function drawTitle({report}) {
  document.title = `${stateNames[report.state]} · ${report.name || 'Thresh'}`;
}

function drawHeader({report}) {
  setText($('name'), report.name);
  setText($('state'), stateNames[report.state]);
  $('state').className = `badge ${report.state}`;
  setText($('clock'), report.started ? `Started ${new Date(report.started).toLocaleString()}` : '');
  if (show('error', report.error)) setText($('error'), report.error);
}

function drawTotals(job) {
  const {totals, elapsed, retries, backups, state, round, kept_bytes} = job.report;
  const figures = [
    ['Time', duration(elapsed), state === 'running' ? `${counted(job.running.length, 'attempt')} running` : ''],
    ['Read', size(totals.bytes_in), counted(totals.records_in, 'record')],
    ['Shuffled', size(totals.shuffled_bytes), `${size(totals.spilled_bytes)} spilled`],
    ['Written', size(totals.bytes_out), counted(totals.records_out, 'record')],
    ['Failed attempts', grouped(retries), counted(backups, 'backup')],
  ];
  if (round) figures.push(['Round', grouped(round), `${size(kept_bytes ?? 0)} kept`]);
  if (totals.rejected > 0) figures.push(['Bad records', grouped(totals.rejected), 'skipped']);
  rebuild($('totals'), figures, () => figures.map(([name, figure, note]) =>
    element('div', '', element('dt', '', name), element('dd', 'figure', figure), element('dd', 'quiet', note))));
}

// fillTable sets the first textColumns cells of each row as text, and the rest as numbers.
function fillTable(id, rows, textColumns) {
  if (!show(`${id}-section`, rows.length)) return;
  rebuild($(id), rows, () => rows.map(row =>
    element('tr', '', ...row.map((cell, i) => element('td', i < textColumns ? '' : 'number', cell)))));
}

function drawWorkers(job) {
  const busy = new Set(job.running.map(attempt => attempt.worker));
  const state = worker => {
    if (worker.gone) return `gone at ${duration(worker.left ?? 0)}: ${worker.gone}`;
    if (job.report.state !== 'running') return 'stayed to the end';
    return busy.has(worker.id) ? 'working' : 'idle';
  };
  fillTable('workers', [...job.workers.values()].map(worker =>
    [worker.name, state(worker), worker.slots, grouped(worker.finished), grouped(worker.failed), size(worker.bytes)]), 2);
}

function drawCounters({report}) {
  fillTable('counters', Object.entries(report.counters).map(([name, value]) => [name, grouped(value)]), 1);
}
