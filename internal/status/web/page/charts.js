const chart = {height: 170, left: 72, top: 18, bottom: 148};

// drawCharts settles which charts there are before it draws one, since they share a row.
function drawCharts(job) {
  const partitioned = [...job.steps.values()].filter(step => step.kind === 'reduce' && step.first < Infinity);
  show('partitions-section', partitioned.length);
  if (show('throughput-section', job.ended.length + job.running.length)) drawThroughput(job);
  if (partitioned.length > 0) drawPartitions(partitioned);
}

// drawByteAxis rules a chart for values up to peak, and returns the function from bytes to y.
function drawByteAxis(sheet, peak, suffix) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(peak, 1)) / 10);
  const step = unit * [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 256].find(s => s * unit >= Math.max(peak / 4, 1));
  const top = Math.max(Math.ceil(peak / step), 1) * step;
  const y = bytes => chart.bottom - bytes / top * (chart.bottom - chart.top);
  for (let bytes = 0; bytes <= top; bytes += step) {
    sheet.box('line', chart.left, Math.round(y(bytes)), sheet.width - chart.left, 1);
    sheet.text('quiet', bytes ? size(bytes) + suffix : '0', chart.left - 8, y(bytes), 'right');
  }
  return y;
}

// readRates spreads each attempt's bytes evenly over its time, and returns every step's bytes a second in each bin.
function readRates(job, bins) {
  const {begin} = job, width = (job.report.elapsed - begin) / bins;
  const rates = new Map([...job.steps.keys()].map(name => [name, new Float64Array(bins)]));
  for (const attempts of [job.ended, job.running]) {
    for (const {step, start, end, stats} of attempts) {
      if (job.steps.get(step).skims) continue;
      const from = (start - begin) / width, to = Math.max((end - begin) / width, from + 1e-6), series = rates.get(step);
      for (let bin = Math.floor(from); bin < Math.min(to, bins); bin++) {
        series[bin] += stats.bytes_in / width * (Math.min(to, bin + 1) - Math.max(from, bin)) / (to - from);
      }
    }
  }
  return rates;
}

function drawThroughput(job) {
  const sheet = new Sheet($('throughput'), chart.height);
  const scale = new TimeScale(job.begin, job.report.elapsed, chart.left, sheet.width);
  const bins = Math.max(Math.floor((scale.right - scale.left) / 6), 1);
  const edge = bin => Math.round(scale.left + bin * (scale.right - scale.left) / bins);
  const rates = readRates(job, bins);
  const sums = Array.from({length: bins}, (_, bin) => [...rates.values()].reduce((sum, series) => sum + series[bin], 0));
  const y = drawByteAxis(sheet, Math.max(...sums), '/s');
  scale.label(sheet, chart.bottom + 14);

  const below = new Float64Array(bins), labels = [];
  for (const [name, series] of rates) {
    series.forEach((rate, bin) => {
      if (rate === 0) return;
      const top = y(below[bin] + rate), width = edge(bin + 1) - edge(bin), {colour} = job.steps.get(name);
      sheet.box(colour, edge(bin), top, width, y(below[bin]) - top, 0.45);
      sheet.box(colour, edge(bin), top - 1, width, 2);
      if (series[bin - 1] > 0) sheet.box(colour, edge(bin) - 1, top, 2, y(below[bin - 1]) - top);
      below[bin] += rate;
    });
    const peak = series.indexOf(Math.max(...series)), half = sheet.measure(name) / 2;
    const x = Math.min(Math.max(edge(peak), scale.left + half), scale.right - half), top = y(sums[peak]) - 10;
    const clear = labels.every(other => Math.abs(other.x - x) > other.half + half + 4 || Math.abs(other.top - top) > 12);
    if (series[peak] > 0 && clear) labels.push({name, x, half, top});
  }
  for (const {name, x, top} of labels) sheet.text('text', name, x, top, 'center');
}

function drawPartitions(steps) {
  const menu = $('partition-step');
  const step = steps.find(s => s.name === menu.dataset.chosen) ?? steps.find(s => s.largest_partition?.skewed) ?? steps[0];
  fill(menu, steps.map(s => element('option', '', s.name)));
  if (menu.value !== step.name) menu.value = step.name;
  menu.hidden = steps.length < 2;

  // With more partitions than room, a column stands for the largest of several, so that a skewed one is never hidden.
  const sheet = new Sheet($('partitions'), chart.height);
  const room = sheet.width - chart.left, count = Math.max(Math.min(step.tasks, room >> 1), 1), pitch = room / count;
  const columnOf = index => Math.floor(index * count / step.tasks), centre = column => chart.left + (column + 0.5) * pitch;
  const columns = [];
  for (const attempts of [step.winners, step.running]) {
    attempts.forEach(attempt => {
      const column = columnOf(attempt.task);
      if (attempt.stats.bytes_in > (columns[column]?.stats.bytes_in ?? 0)) columns[column] = attempt;
    });
  }
  const y = drawByteAxis(sheet, columns.reduce((peak, {stats}) => Math.max(peak, stats.bytes_in), 0), '');
  const largest = step.largest_partition, width = pitch > 4 ? Math.min(pitch * 0.75, 56) : pitch;
  columns.forEach(({task, outcome, stats}, column) => {
    const colour = largest?.skewed && task === largest.index ? 'slow' : step.colour;
    const height = Math.max(chart.bottom - y(stats.bytes_in), 1);
    paintBar(sheet, looks[outcome], colour, centre(column) - width / 2, chart.bottom - height, width, height);
  });
  const stride = Math.ceil(step.tasks / (room / 48)), magnitude = 10 ** Math.floor(Math.log10(stride));
  for (let index = 0; index < step.tasks; index += Math.ceil(stride / magnitude) * magnitude) {
    sheet.text('quiet', index, centre(columnOf(index)), chart.bottom + 14, 'center');
  }
  describeLargest(step);
}

function describeLargest({largest_partition: largest}) {
  const soFar = largest?.running ? ' so far' : '', keys = largest?.hot_keys ?? [];
  $('partition-note').className = largest?.skewed ? 'warning' : 'quiet';
  setText($('partition-note'), !largest ? '' : largest.skewed
    ? `Skew: ${size(largest.bytes)} in partition ${largest.index}; others average ${size(largest.mean_of_others ?? 0)}`
    : `Largest${soFar}: ${size(largest.bytes)} in partition ${largest.index}`);
  fill($('hot-keys'), keys.length === 0 ? [] : [
    element('span', 'quiet', `Its hottest keys${soFar}`),
    ...keys.map(hot => element('span', '', element('code', '', '"', element('bdi', '', hot.key), '"'), ' ', counted(hot.records, 'record'))),
  ]);
}
