// The selected words. They are kept as offsets, which outlive a redraw, and shown as the browser's selection.

import { currentLayout } from './layout.js';
import { emit, on, state } from './state.js';

const SLIVER = 2; // characters of a longer word, which a drag takes in by accident

export function startSelection() {
  on('drawn', () => state.selection && show());
}

export function select(selection) {
  state.selection = selection;
  if (selection) show();
  else getSelection().removeAllRanges();
  emit('selected');
}

// Null if no word is selected. Otherwise the selection is used up.
export function takeSelection() {
  const { selection } = state;
  if (selection) select(null);
  return selection && { start: selection.start, end: selection.end };
}

// The whole tokens between two offsets, or null if there are none.
export function snapped(one, other) {
  const { starts, ends } = state.view.tokens;
  const [start, end] = [Math.min(one, other), Math.max(one, other)];
  let [first, last] = [ends.findIndex((edge) => edge > start), starts.findLastIndex((edge) => edge < end)];
  if (start === end || first < 0 || first > last) return null;
  const isSliver = (token) => {
    const covered = Math.min(end, ends[token]) - Math.max(start, starts[token]);
    const length = ends[token] - starts[token];
    // A drag that stops in the outer word of a neighbouring span has overshot, unless it takes nearly all of it.
    const isNeighbour = state.view.spans.some((span) => (token === last ? span.start === starts[token] : span.end === ends[token]));
    return isNeighbour ? 3 * covered < 2 * length : covered <= SLIVER && 3 * covered < length;
  };
  if (first < last && isSliver(first)) first += 1;
  if (first < last && isSliver(last)) last -= 1;
  return { start: starts[first], end: ends[last] };
}

// The index of the token at an offset, or else of the last before it.
export function tokenAt(offset) {
  return Math.max(0, state.view.tokens.starts.findLastIndex((start) => start <= offset));
}

// brat reads the browser's selection when the button is released over words, and opens its dialog.
export function handSelectionToBrat() {
  const selection = getSelection();
  if (!state.selection || !selection.rangeCount) return;
  const { right: clientX, bottom: clientY } = selection.getRangeAt(0).getBoundingClientRect();
  selection.focusNode.parentNode.dispatchEvent(new MouseEvent('mouseup', { bubbles: true, clientX, clientY }));
  select(null);
}

function show() {
  const [start, end] = [caretAt(state.selection.start, 0), caretAt(state.selection.end, 1)];
  if (start && end) getSelection().setBaseAndExtent(...start, ...end);
}

function caretAt(offset, back) {
  const chunk = currentLayout()?.chunkOf(offset - back);
  const node = chunk && document.querySelector(`#svg [data-chunk-id="${chunk.index}"]`)?.firstChild;
  // The browser counts an emoji as two.
  return node && [node, Math.min(node.length, chunk.characters.slice(0, Math.max(0, offset - chunk.from)).join('').length)];
}
