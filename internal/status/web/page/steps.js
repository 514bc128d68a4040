const stepGap = 48, leastStepWidth = 200;

// drawSteps lays the graph out from left to right or, if it would not fit, from the top down. A step stands just before
// the first that reads it, which keeps arrows short.
function drawSteps(job) {
  if (!show('steps-section', job.steps.size)) return;
  const steps = [...job.steps.values()], ranks = [];
  const fromEnd = step => step.fromEnd ??= Math.max(-1, ...steps.filter(other => other.reads.includes(step.name)).map(fromEnd)) + 1;
  for (const step of steps) step.fromEnd = null;
  for (const step of steps) (ranks[fromEnd(step)] ??= []).push(step);
  ranks.reverse();
  const down = ranks.length * (leastStepWidth + stepGap) - stepGap > $('graph').clientWidth;
  $('steps').className = down ? 'down' : '';
  fill($('steps'), ranks.map(rank => element('div', 'rank', ...rank.map(step => stepCard(step, job)))));

  const drawn = $('steps').querySelectorAll('.step'), cards = new Map(ranks.flat().map((step, i) => [step.name, drawn[i]]));
  const arrows = steps.flatMap(step => step.reads.map(name => arrow(cards.get(name), cards.get(step.name), down)));
  $('arrows').setAttribute('d', arrows.join(' '));
}

// arrow is worked out for a graph that runs to the right. For one that runs down, x and y change places.
function arrow(from, to, down) {
  const box = ({offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height}) =>
    down ? {start: y, end: y + height, middle: x + width / 2} : {start: x, end: x + width, middle: y + height / 2};
  const {end: x0, middle: y0} = box(from), x1 = box(to).start - 3, y1 = box(to).middle;
  const at = (x, y) => down ? `${y} ${x}` : `${x} ${y}`, bend = down ? 25 : 45;
  return `M${at(x0, y0)} L${at(x1 - bend, y0)} C${at(x1 - bend / 2, y0)} ${at(x1 - bend * 2 / 3, y1)} ${at(x1 - 8, y1)} ` +
    `L${at(x1, y1)} m${at(-5, -5)} l${at(5, 5)} l${at(-5, 5)}`;
}

function stepCard(step, job) {
  const done = step.done === step.tasks;
  const read = step.running.reduce((sum, attempt) => sum + attempt.stats.bytes_in, step.stats.bytes_in);
  const tasks = done ? counted(step.tasks, 'task') : `${grouped(step.done)} of ${counted(step.tasks, 'task')}`;
  const bytes = done || !step.total_bytes ? size(read) : `${size(Math.min(read, step.total_bytes))} of ${size(step.total_bytes)}`;
  // What unfinished tasks have read is pale: it says little of how long they still need.
  const bar = (className, share) => {
    const filled = element('div', className);
    Object.assign(filled.style, {width: `${share * 100}%`, background: `var(--${step.colour})`});
    return filled;
  };
  const card = element('div', 'step',
    element('p', '', element('strong', '', step.name), element('span', done ? 'succeeded' : '', stepState(step, job))),
    element('div', 'track', bar('', step.done / step.tasks), bar('pale', Math.max(step.fraction - step.done / step.tasks, 0))),
    element('p', 'quiet', element('span', '', tasks), element('span', '', read > 0 ? bytes : '')));
  if (step.lost > 0) card.append(element('p', 'warning', `${counted(step.lost, 'task')} to run again: output lost`));
  return card;
}

function stepState(step, job) {
  const begun = step.first < Infinity, percent = `${Math.min(Math.floor(step.fraction * 100), 99)}%`;
  // A task can work on for long after it has read its input, as a script that was sent all of it does.
  const allRead = step.fraction > 1 - 1e-9;
  if (step.done === step.tasks) return begun ? `✓ ${duration(step.last - step.first)}` : '✓ done earlier';
  if (job.state === 'silent') return begun && !allRead ? `was at ${percent}` : 'not finished';
  if (job.state !== 'running') return !begun ? 'not run' : allRead ? 'stopped' : `stopped at ${percent}`;
  if (!begun) return 'waiting';
  if (step.running.length === 0) return `waiting at ${percent}`;
  if (allRead) return 'input read, still running';
  return step.left ? `${percent}, ${roughly(step.left)} left` : percent;
}
