// The mouse in brat's drawing: a click chooses a span, and a drag selects, marks or links.

import { cancelGesture, isDrawingArc, wantsTheDrag } from './brat.js';
import { goToSpan, link, markDragged } from './commands.js';
import { locatorAt, predatesDrawing } from './layout.js';
import { refuse } from './messages.js';
import { preference } from './preferences.js';
import { handSelectionToBrat, select, snapped, takeSelection, tokenAt } from './selection.js';
import { emit, on, state } from './state.js';

const JITTER = 4; // pixels that a hand moves during a click

let gesture = null; // what to do as the mouse moves, and when its button is released

export function startPointer() {
  const drawing = document.getElementById('svg');

  const listen = (type, listener) => addEventListener(type, listener, { capture: true });
  listen('mousedown', (event) => {
    gesture?.abandon?.();
    const onPage = drawing.contains(event.target) || event.target === document.body || isInMargin(event);
    gesture = event.button === 0 && state.view && onPage && !isDrawingArc() ? begin(event) : null;
  });
  listen('mousemove', (event) => gesture?.move?.(event));
  listen('mouseup', (event) => {
    const ended = gesture;
    gesture = null;
    if (ended?.release(event)) event.stopPropagation();
  });
  const abandon = () => {
    gesture?.abandon?.();
    gesture = null;
  };
  addEventListener('blur', abandon);
  on('escape', abandon);
  drawing.addEventListener('mouseover', (event) => emit('pointed', spanAt(event.target), event.target));
  drawing.addEventListener('mouseleave', () => emit('pointed', null));
}

// Beside or below the drawing, and not on a scroll bar.
function isInMargin({ target, clientX, clientY }) {
  const page = document.documentElement;
  return target === page && clientX < page.clientWidth && clientY < page.clientHeight;
}

// A gesture's `release` is true if brat is not to see its end.
function begin(press) {
  if (press.target.hasAttribute('data-span-id') && !predatesDrawing(press)) return fromLabel(press);
  // With Shift, brat makes a span of no width.
  if (press.target.hasAttribute('data-arc-role') || (press.shiftKey && !isOurs())) return null;
  return overWords(press);
}

const isOurs = () => preference('quickDrag') && !wantsTheDrag();

function fromLabel(press) {
  const origin = spanAt(press.target);
  const resume = holdDrawing();
  return {
    abandon: resume,
    release(event) {
      resume();
      const target = spanAt(event.target);
      // After a click on a label of another type, no span is current.
      if (event.target === press.target || (origin && origin === target)) goToSpan(origin);
      if (!isChainable(origin) || !isChainable(target) || origin === target || !isOurs() || event.ctrlKey || event.metaKey) return false;
      cancelGesture();
      link(origin, target, { alone: event.shiftKey });
      return true;
    },
  };
}

function overWords(press) {
  press.preventDefault();
  press.stopPropagation();
  document.activeElement?.blur();
  const locate = locatorAt(press);
  if (!locate) return null;
  const anchor = locate(press);
  const resume = holdDrawing();
  let dragged = false;
  select(press.detail > 1 ? clickedWords(anchor, press.detail) : null);

  function move(event) {
    dragged ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > JITTER;
    if (!dragged) return;
    const head = locate(event);
    const exact = { start: Math.min(anchor, head), end: Math.max(anchor, head) };
    select(event.altKey && anchor !== head ? exact : snapped(anchor, head));
  }

  function release(event) {
    move(event);
    resume();
    if (!dragged && press.target.hasAttribute('data-span-id')) refuse('The page was redrawn under that click. Click again.');
    if (!state.selection || event.ctrlKey || event.metaKey) return true;
    if (!isOurs()) handSelectionToBrat();
    else if (dragged) markDragged(takeSelection(), { chained: event.shiftKey });
    return true;
  }

  return { move, release, abandon: resume };
}

// The text must stay still under a drag.
function holdDrawing() {
  let resolve;
  state.dragging = new Promise((resolver) => (resolve = resolver));
  return () => {
    state.dragging = null;
    resolve();
  };
}

// Two clicks select a word, and three a paragraph.
function clickedWords(offset, clicks) {
  const { starts, ends } = state.view.tokens;
  const token = tokenAt(offset);
  if (clicks === 2) return { start: starts[token], end: ends[token] };
  const end = state.characters.indexOf('\n', starts[token]);
  return snapped(state.characters.lastIndexOf('\n', starts[token]) + 1, end < 0 ? state.characters.length : end);
}

// brat draws an event's trigger under the event's id.
function spanAt(node) {
  const id = node.getAttribute?.('data-span-id');
  return state.spans.has(id) ? id : (id && state.view?.spans.find((span) => span.events.includes(id))?.id) || null;
}

// Between the team's own spans, a drag from label to label is brat's, and makes a relation.
const isChainable = (id) => id && state.spans.get(id).family !== 'entity';
