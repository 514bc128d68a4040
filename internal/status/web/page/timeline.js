// Timeline draws a row for each worker, and in it a lane for each slot.
class Timeline {
  zoom = null; // [from, to] in seconds
  dragStart = null; // x

  constructor() {
    const lanes = $('lanes');
    lanes.onpointerdown = event => {
      this.dragStart = event.offsetX;
      lanes.setPointerCapture(event.pointerId);
    };
    lanes.onpointermove = event => this.dragStart === null ? this.hover(event) : this.brush(event.offsetX);
    lanes.onpointerup = event => this.release(event);
    lanes.onpointercancel = () => this.endDrag();
    lanes.onpointerleave = () => show('tooltip', false);
    lanes.onkeydown = event => this.press(event);
    $('lanes-scroll').onscroll = () => this.draw(this.job);
    $('zoom-in').onclick = () => this.zoomBy(2);
    $('zoom-out').onclick = () => this.zoomBy(1 / 2);
    $('unzoom').onclick = () => this.zoomTo(null);
  }

  draw(job) {
    if (job !== this.job) this.selected = this.zoom = null;
    $('zoom-out').ariaDisabled = $('unzoom').ariaDisabled = !this.zoom; // a button that is disabled would drop the focus
    this.job = job;
    if (!show('timeline-section', job.workers.size)) return;
    const sheet = new Sheet($('lanes'), this.layOut());
    const longest = [...job.workers.values()].reduce((most, worker) => Math.max(most, sheet.measure(worker.name)), 40);
    const gutter = Math.round(Math.min(longest, sheet.width / 6)) + 14;
    this.scale = new TimeScale(...this.zoom ?? [job.begin, job.report.elapsed], gutter, sheet.width - 8);

    for (const {x} of this.scale.ticks()) sheet.box('line', x, 0, 1, sheet.height);
    for (const row of this.rows) this.drawRow(sheet, row);
    this.marks = [];
    for (const row of this.rows) this.drawAttempts(sheet, row);
    const urgency = Object.values(looks);
    this.marks.sort((a, b) => urgency.indexOf(a.look) - urgency.indexOf(b.look));
    for (const {look, x, y} of this.marks) paintMark(sheet, look, x, y);

    this.drawPhases(sheet.width);
    const axis = new Sheet($('axis'), 20, sheet.width);
    $('axis').style.width = $('phases').style.width = `${sheet.width}px`; // the lanes may have a scroll bar
    this.scale.label(axis, 12);
    this.drawSelected(sheet);
  }

  // layOut makes lanes thinner as slots grow in number, keeps the rows that are scrolled into view, and returns
  // the height of the view.
  layOut() {
    const workers = [...this.job.workers.values()], gap = workers.length > 20 ? 4 : 6, leastRow = 12;
    const slots = workers.reduce((sum, worker) => sum + worker.slots, 0);
    const fitting = Math.min(Math.floor((440 - gap * workers.length) / slots), 22);
    const running = Map.groupBy(this.job.running, attempt => attempt.worker);
    const view = $('lanes-scroll');
    let top = gap - view.scrollTop;
    this.allRows = workers.map(worker => {
      const lane = Math.max(fitting, leastRow / worker.slots);
      const row = {worker, top, lane, height: lane * worker.slots, running: running.get(worker.id) ?? []};
      top += row.height + gap;
      return row;
    });
    $('lanes-extent').style.height = `${top + view.scrollTop}px`;
    this.rows = this.allRows.filter(row => row.top + row.height > 0 && row.top < view.clientHeight);
    return view.clientHeight;
  }

  drawRow(sheet, {worker, top, height}) {
    const {scale} = this, middle = top + height / 2;
    const from = scale.x(worker.joined), to = scale.x(worker.gone ? worker.left ?? 0 : Infinity);
    sheet.box('well', from, top, to - from, height);
    sheet.text(worker.gone ? 'quiet' : 'text', sheet.shorten(worker.name, scale.left - 12), 0, middle);
    if (worker.gone && scale.right - to > 60) sheet.text('quiet', sheet.shorten(worker.gone, scale.right - to - 14), to + 14, middle);
  }

  // place gives an attempt's box in whole pixels. It leaves a gap between boxes only if they are large enough to tell apart.
  place(row, {start, end, slot}) {
    const x = Math.round(this.scale.x(start)), width = Math.round(this.scale.x(end)) - x;
    const y = Math.round(row.top + slot * row.lane), height = Math.round(row.top + (slot + 1) * row.lane) - y;
    const gap = row.lane > 3 ? 1 : 0;
    return {x, y, width: Math.max(width > 4 ? width - gap : width, 1), height: Math.max(height - gap, 1)};
  }

  // drawAttempts paints a run of plain attempts that touch as one box, and the others on top.
  drawAttempts(sheet, row) {
    const runs = [], latest = [], notable = [];
    for (const attempts of [row.worker.attempts, row.running]) {
      for (const attempt of attempts) {
        if (!this.inView(attempt)) continue;
        const look = lookOf(this.job, attempt), box = this.place(row, attempt), run = latest[attempt.slot];
        if (look !== looks.finished) notable.push({attempt, look, box});
        else if (run?.attempt.step === attempt.step && box.x <= run.box.x + run.box.width) run.box.width = box.x + box.width - run.box.x;
        else runs.push(latest[attempt.slot] = {attempt, look, box});
      }
    }
    for (const {attempt, look, box: {x, y, width, height}} of runs.concat(notable)) {
      const bar = look === looks.backup ? looks[attempt.outcome] : look;
      paintBar(sheet, bar, this.job.steps.get(attempt.step).colour, x, y, width, height);
      if (look.mark) this.marks.push({look, attempt, x: x + width / 2, y: y + height / 2});
    }
  }

  inView({start, end}) {
    return end >= this.scale.from && start <= this.scale.to;
  }

  // drawPhases names the steps above the time when they ran, so that their colours need no key.
  drawPhases(width) {
    const ruler = new Sheet($('phases'), 1, width), ends = [], lineHeight = 22;
    const {begin, firstStart, report} = this.job, steps = [...this.job.steps.values()];
    if (firstStart < Infinity && firstStart - begin > (report.elapsed - begin) / 10) { // as when it had to read a pipe
      steps.unshift({name: 'before the first task', colour: 'idle', first: begin, last: firstStart});
    }
    const phases = steps.filter(step => this.inView({start: step.first, end: step.last})).map(step => {
      const from = this.scale.x(step.first), to = this.scale.x(step.last), length = ruler.measure(step.name) + 6;
      const labelAt = Math.min(from, width - length), free = ends.findIndex(end => end <= labelAt + 1);
      const line = free < 0 ? ends.length : free;
      ends[line] = Math.max(to, labelAt + length);
      return {step, from, to, labelAt, y: line * lineHeight};
    });
    const sheet = new Sheet($('phases'), Math.max(ends.length, 1) * lineHeight, width);
    for (const {step, from, to, labelAt, y} of phases) {
      sheet.text('text', step.name, labelAt, y + 9);
      sheet.box(step.colour, from, y + 18, Math.max(to - from - 1, 2), 3);
    }
  }

  drawSelected(sheet) {
    if (this.selected?.outcome === 'running') {
      const same = attempt => attempt.id === this.selected.id;
      this.selected = this.job.running.find(same) ?? this.job.ended.findLast(same);
    }
    const attempt = this.selected;
    if (!show('selected', attempt)) return;
    fill($('selected'), [element('strong', '', taskName(attempt)), attemptFacts(this.job, attempt)]);
    const row = this.rows.find(({worker}) => worker.id === attempt.worker);
    if (!row || !this.inView(attempt)) return;
    const {x, y, width, height} = this.place(row, attempt);
    sheet.outline('text', x - 2, y - 2, width + 4, height + 4);
  }

  attemptAt({offsetX: x, offsetY: y}) {
    const marked = this.marks.findLast(mark => Math.hypot(mark.x - x, mark.y - y) < 7);
    const row = this.rows.find(r => y >= r.top && y < r.top + r.height);
    if (marked || !row || x < this.scale.left) return marked?.attempt;
    const slot = Math.floor((y - row.top) / row.lane), from = this.scale.time(x - 1), to = this.scale.time(x + 1);
    const hit = attempt => attempt.slot === slot && attempt.start <= to && attempt.end >= from;
    return row.running.find(hit) ?? row.worker.attempts.find(hit);
  }

  hover(event) {
    const attempt = this.attemptAt(event), tooltip = $('tooltip');
    if (!show('tooltip', attempt)) return;
    setText(tooltip, `${taskName(attempt)}: ${outcomeInWords(this.job, attempt)}\n${attempt.input ?? ''}`);
    tooltip.style.left = '0';
    tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 24)}px`;
    tooltip.style.top = `${event.clientY + 16}px`;
  }

  brush(x) {
    const [left, width] = [Math.min(x, this.dragStart), Math.abs(x - this.dragStart)];
    Object.assign($('brush').style, {left: `${left}px`, width: `${width}px`});
    show('brush', true);
    show('tooltip', false);
  }

  release(event) {
    if (this.dragStart === null) return;
    const [from, to] = [this.dragStart, event.offsetX].map(x => this.scale.time(x)).sort((a, b) => a - b);
    this.endDrag();
    if ((to - from) * this.scale.perSecond > 5) return this.zoomTo([from, Math.max(to, from + 0.001)]);
    this.select(this.attemptAt(event));
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return; // those are the browser's
    const zoomIn = () => this.zoomBy(2);
    const action = {'+': zoomIn, '=': zoomIn, '-': () => this.zoomBy(1 / 2), 0: () => this.zoomTo(null), Escape: () => this.select(null)}[event.key];
    if (action) action();
    else if (event.key in moves) this.reveal(move(this.job, this.selected, event.key));
    else return;
    event.preventDefault();
  }

  select(attempt) {
    this.selected = attempt;
    setText($('announced'), attempt ? `${taskName(attempt)}: ${outcomeInWords(this.job, attempt)}` : '');
    this.draw(this.job);
  }

  // reveal selects an attempt, and scrolls and pans until it is in view.
  reveal(attempt) {
    if (!attempt) return;
    const row = this.allRows.find(({worker}) => worker.id === attempt.worker), view = $('lanes-scroll');
    const top = row.top + attempt.slot * row.lane;
    if (top < 0 || top + row.lane > view.clientHeight) view.scrollTop += top - view.clientHeight / 2;
    if (this.zoom && !this.inView(attempt)) this.zoom = this.around(middleOf(attempt), this.zoom[1] - this.zoom[0]);
    this.select(attempt);
  }

  endDrag() {
    this.dragStart = null;
    show('brush', false);
  }

  // zoomBy keeps the selected attempt in the middle.
  zoomBy(factor) {
    const {from, to} = this.scale, centre = this.selected ? middleOf(this.selected) : (from + to) / 2;
    this.zoomTo(this.around(centre, Math.max((to - from) / factor, 0.001)));
  }

  // around is a stretch of the job's time, or null if that would be all of it.
  around(centre, length) {
    const {begin, report: {elapsed}} = this.job, from = Math.min(Math.max(centre - length / 2, begin), elapsed - length);
    return length < (elapsed - begin) * 0.999 ? [from, from + length] : null;
  }

  zoomTo(range) {
    this.zoom = range;
    this.draw(this.job);
  }
}
