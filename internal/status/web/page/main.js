// main shows the report inside the page or, if there is none, follows the job that served it.
async function main() {
  const timeline = new Timeline(), failures = new FailureList();
  let job = null, frame = 0;

  function draw() {
    drawHeader(job);
    drawTotals(job);
    drawSteps(job);
    timeline.draw(job);
    failures.draw(job);
    drawWorkers(job);
    drawCounters(job);
    drawCharts(job);
  }
  // A hidden tab gets no frames, and so draws nothing.
  function redraw() {
    cancelAnimationFrame(frame);
    if (job) frame = requestAnimationFrame(draw);
  }
  function present(latest) {
    job = latest;
    drawTitle(job);
    redraw();
  }

  drawLegend();
  onresize = $('partition-step').onchange = redraw;
  $('more-failures').onclick = () => failures.showMore();
  matchMedia('(prefers-color-scheme: dark)').onchange = () => {
    drawLegend();
    redraw();
  };

  const saved = $('report').textContent;
  if (saved) present(new Job().absorb(await unpack(saved)));
  else follow(present);
}

function unpack(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

function follow(present) {
  const updates = new EventSource(`updates${location.search}`);
  let job;
  updates.onopen = () => {
    job = new Job(); // every connection starts from the first attempt
    show('offline', false);
  };
  updates.onerror = () => show('offline', true);
  updates.onmessage = ({data}) => {
    const update = JSON.parse(data);
    if (job.report && job.report.round !== update.round) job = new Job(); // each round has steps of its own
    job.absorb(update);
    if (update.last) updates.close();
    if (!update.more) present(job);
  };
}
