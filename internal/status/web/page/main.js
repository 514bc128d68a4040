// main shows the report inside the page or, if there is none, follows the job that served it.
async function main() {
  const blankPage = document.documentElement.outerHTML;
  const saved = $('report').textContent;
  const timeline = new Timeline(), failures = new FailureList();
  let job = null, frame = 0;

  function draw() {
    drawHeader(job);
    drawNotices(job, saved !== '');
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
  onresize = redraw;
  $('partition-step').onchange = ({target: menu}) => {
    menu.dataset.chosen = menu.value; // until then, the step with skew is shown
    redraw();
  };
  $('more-failures').onclick = () => failures.showMore();
  $('save').onclick = () => saveReport(blankPage, job.wholeReport());
  matchMedia('(prefers-color-scheme: dark)').onchange = () => {
    drawLegend();
    redraw();
  };

  if (saved) present(new Job().absorb(await unpack(saved)));
  else follow(present);
}

// An update comes every second. After this many without one, the job is taken to be suspended or cut off.
const longestSilence = 5;

// follow presents the job after each update, and again if it falls silent. It connects anew until it has the last update.
function follow(present) {
  let shown = null, watchdog = 0;
  function fallSilent() {
    shown ??= new Job().absorb(emptyReport);
    shown.answers = false;
    present(shown);
  }
  function expectUpdate() {
    clearTimeout(watchdog);
    watchdog = setTimeout(fallSilent, longestSilence * 1000);
  }
  function connect() {
    const socket = new WebSocket(new URL(`updates${location.search}`, location.href).href.replace(/^http/, 'ws'));
    let job = new Job(); // every connection starts from the first attempt
    socket.onclose = () => {
      fallSilent();
      setTimeout(connect, 2000);
    };
    socket.onmessage = ({data}) => {
      const update = JSON.parse(data);
      if (job.report && job.report.round !== update.round) job = new Job(); // each round has steps of its own
      job.absorb(update).answers = true;
      expectUpdate();
      if (update.last) {
        socket.onclose = null;
        clearTimeout(watchdog);
      }
      if (!update.more) present(shown = job);
    };
  }
  expectUpdate();
  connect();
}
