// Selecting words by keyboard. The arrows move from token to token and from line to line, and Shift extends.

import { currentLayout, locatorAt } from './layout.js';
import { select, tokenAt } from './selection.js';
import { state } from './state.js';

const LEAP = 5; // tokens, with Ctrl
const PAGE = 10; // lines
const MARGIN = 70; // pixels that stay visible above and below the cursor

// At the current span, or else at the first line in sight.
export function startCursor() {
  const top = { timeStamp: Infinity, clientX: 0, clientY: MARGIN };
  const token = tokenAt(state.spans.get(state.current)?.start ?? locatorAt(top)?.(top) ?? 0);
  if (state.view.tokens.starts.length) selectTokens(token, token);
}

export const movesCursor = ({ key }) => /^(Arrow|Page|Home$|End$)/.test(key);

export function moveCursor({ key, shiftKey, ctrlKey }) {
  const { start, end } = state.selection;
  const { anchor = tokenAt(start), head = tokenAt(end - 1) } = state.selection;
  const moved = destination(key, head, ctrlKey ? LEAP : 1);
  const token = Math.max(0, Math.min(moved, state.view.tokens.starts.length - 1));
  selectTokens(shiftKey ? anchor : token, token);
}

function destination(key, token, step) {
  const layout = currentLayout();
  const offset = state.view.tokens.starts[token];
  const row = layout.rowOf(offset);
  const linesOn = (count) => {
    const other = Math.max(0, Math.min(row + count, layout.rows.length - 1));
    return tokenAt(layout.offsetAt(other, layout.xOf(offset)));
  };
  return {
    ArrowLeft: () => token - step * layout.direction,
    ArrowRight: () => token + step * layout.direction,
    ArrowUp: () => linesOn(-1),
    ArrowDown: () => linesOn(1),
    PageUp: () => linesOn(-PAGE),
    PageDown: () => linesOn(PAGE),
    Home: () => tokenAt(layout.rows[row].chunks[0].from),
    End: () => tokenAt(layout.rows[row].chunks.at(-1).to - 1),
  }[key]();
}

function selectTokens(anchor, head) {
  // Space and Enter are now for these words, and not for a button that Tab has reached.
  document.activeElement?.blur();
  const { starts, ends } = state.view.tokens;
  select({ start: starts[Math.min(anchor, head)], end: ends[Math.max(anchor, head)], anchor, head });
  const layout = currentLayout();
  const line = new DOMPoint(0, layout.rows[layout.rowOf(starts[head])].y);
  const { y } = line.matrixTransform(DOMMatrix.fromMatrix(document.querySelector('#svg g.text').getScreenCTM()));
  scrollBy(0, Math.min(0, y - MARGIN) + Math.max(0, y - innerHeight + MARGIN));
}
