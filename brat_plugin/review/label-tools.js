// The small buttons that appear on a span's label under the mouse.

import { isBounce } from './bounce.js';
import { isDrawingArc } from './brat.js';
import { commands } from './commands.js';
import { isUnreviewed, on, state } from './state.js';

const LINGER = 250; // milliseconds, in which the mouse can get from the label to the buttons

export function startLabelTools() {
  const tools = document.getElementById('assist-tools');
  let span = null;
  let timer = null;
  const hide = () => (tools.hidden = true);
  const hideSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(() => tools.matches(':hover') || hide(), LINGER);
  };

  // brat's tooltip would follow the mouse onto these buttons and the panel's, so it keeps to the far corner.
  addEventListener('mousemove', ({ clientY }) => document.body.classList.toggle('assist-low', clientY > innerHeight / 2));
  on('pointed', (id, label) => {
    if (!id || !label || isDrawingArc() || state.dragging) return hideSoon();
    clearTimeout(timer);
    span = id;
    show(tools, state.spans.get(id), label.getBoundingClientRect());
  });
  on('loaded', hide);
  addEventListener('scroll', hide, { passive: true });
  document.getElementById('svg').addEventListener('mousedown', hide, { capture: true });
  tools.addEventListener('mouseleave', hideSoon);
  tools.addEventListener('click', (event) => {
    const { runs } = event.target.closest('button')?.dataset ?? {};
    hide();
    if (runs && !isBounce(runs, event)) commands[runs](span);
  });
}

function show(tools, span, label) {
  const chained = state.chainOf.get(span.id)?.members.length > 1;
  const offered = { accept: isUnreviewed(span), 'next-best': span.otherEdges > 0, 'take-out': chained, 'reject-chain': chained };
  offered['reject-all'] = isUnreviewed(span) && span.likeIt > 0;
  tools.querySelector('[data-runs=reject-all]').textContent = `✕ all ${span.likeIt + 1}`;
  for (const button of tools.children) button.hidden = offered[button.dataset.runs] === false;
  tools.hidden = false;
  const [left, top] = placeBeside(label, tools.offsetWidth, tools.offsetHeight);
  Object.assign(tools.style, { left: `${left}px`, top: `${top}px` });
}

// Above the label if they cover no other there, as they would among nested mentions.
function placeBeside(label, width, height) {
  const level = label.top + (label.height - height) / 2;
  const above = [Math.max(2, label.left + (label.width - width) / 2), label.top - height];
  const places = [above, [label.right, level], [label.left - width, level]];
  const labels = [...document.querySelectorAll('#svg rect[data-span-id]')].map((rect) => rect.getBoundingClientRect());
  const covers = (left, top, box) =>
    box.left < left + width - 2 && left + 2 < box.right && box.top < top + height - 2 && top + 2 < box.bottom;
  const room = document.getElementById('assist-panel').offsetLeft;
  const isFree = ([left, top]) => left >= 0 && left + width <= room && !labels.some((box) => covers(left, top, box));
  return places.find(isFree) ?? above;
}
