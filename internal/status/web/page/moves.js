// How the keys move the timeline's selection. A lane is the attempts of one slot, in order.

const middleOf = ({start, end}) => (start + end) / 2;

// Each move is given the lanes, the index of the selected attempt's lane, and that attempt.
const moves = {
  ArrowLeft: (lanes, i, from) => lanes[i][lanes[i].indexOf(from) - 1],
  ArrowRight: (lanes, i, from) => lanes[i][lanes[i].indexOf(from) + 1],
  ArrowUp: (lanes, i, from) => nearest(lanes[i - 1], middleOf(from)),
  ArrowDown: (lanes, i, from) => nearest(lanes[i + 1], middleOf(from)),
  Home: (lanes, i) => lanes[i][0],
  End: (lanes, i) => lanes[i].at(-1),
};

// move returns the attempt that a key leads to, if there is one. With none selected, every key leads to the first.
function move(job, selected, key) {
  const running = Map.groupBy(job.running, attempt => attempt.worker);
  const lanes = [...job.workers.values()].flatMap(worker => {
    const bySlot = Map.groupBy([...worker.attempts, ...running.get(worker.id) ?? []], attempt => attempt.slot);
    return [...bySlot.keys()].sort((a, b) => a - b).map(slot => bySlot.get(slot));
  });
  const isSelected = attempt => attempt.id === selected?.id, i = lanes.findIndex(lane => lane.some(isSelected));
  return i < 0 ? lanes[0]?.[0] : moves[key](lanes, i, lanes[i].find(isSelected));
}

function nearest(lane, time) {
  const distance = ({start, end}) => Math.max(start - time, time - end);
  return lane?.reduce((best, attempt) => distance(attempt) < distance(best) ? attempt : best);
}
