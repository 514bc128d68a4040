// fillTable sets the first textColumns cells of each row as text, and the rest as numbers.
function fillTable(id, rows, textColumns) {
  if (!show(`${id}-section`, rows.length)) return;
  fill($(id), rows.map(row =>
    element('tr', '', ...row.map((cell, i) => element('td', i < textColumns ? '' : 'number', cell)))));
}

function drawWorkers(job) {
  const busy = new Set(job.running.map(attempt => attempt.worker));
  const state = worker => {
    if (worker.gone) return `gone at ${duration(worker.left ?? 0)}: ${worker.gone}`;
    if (job.state === 'silent') return 'not known';
    if (job.state !== 'running') return 'stayed to the end';
    return busy.has(worker.id) ? 'working' : 'idle';
  };
  fillTable('workers', [...job.workers.values()].map(worker =>
    [worker.name, state(worker), worker.slots, grouped(worker.finished), grouped(worker.failed), size(worker.bytes)]), 2);
}

function drawCounters({report}) {
  fillTable('counters', Object.entries(report.counters).map(([name, value]) => [name, grouped(value)]), 1);
}
