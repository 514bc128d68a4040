// The scripts are joined into one module, and main is called last. Text reaches the page only as text nodes.

const $ = id => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// fill gives a node the given children, which are texts or new elements. It changes only what differs, so that what the
// reader has selected stays selected.
function fill(node, children) {
  children.forEach((child, i) => {
    const wanted = child instanceof Node ? child : new Text(child), present = node.childNodes[i];
    if (!present) node.append(wanted);
    else if (present.nodeName !== wanted.nodeName) present.replaceWith(wanted);
    else if (present instanceof Text) editText(present, wanted.data);
    else {
      if (present.className !== wanted.className) present.className = wanted.className;
      if (present.style.cssText !== wanted.style.cssText) present.style.cssText = wanted.style.cssText;
      fill(present, [...wanted.childNodes]);
    }
  });
  while (node.childNodes.length > children.length) node.lastChild.remove();
}

// editText keeps the start and the end that the old text shares with the new.
function editText(node, text) {
  const old = node.data, shared = Math.min(old.length, text.length);
  if (old === text) return;
  let start = 0, end = 0;
  while (start < shared && old[start] === text[start]) start++;
  while (end < shared - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

const setText = (node, text) => fill(node, [text]);

// show hides or shows a node, and says which.
function show(id, visible) {
  $(id).hidden = !visible;
  return Boolean(visible);
}

const grouped = new Intl.NumberFormat('en').format;
const counted = (n, one, many = one + 's') => `${grouped(n)} ${n === 1 ? one : many}`;

function size(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(unit > 0 && bytes < 10 ? 1 : 0))} ${units[unit]}`;
}

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))}s`;
  const s = Math.round(seconds), two = n => String(Math.floor(n)).padStart(2, '0');
  return s < 3600 ? `${Math.floor(s / 60)}m${two(s % 60)}s` : `${Math.floor(s / 3600)}h${two(s / 60 % 60)}m`;
}

// roughly is for an estimate, which has no use for fractions of a second.
const roughly = seconds => duration(Math.max(Math.round(seconds), 1));
