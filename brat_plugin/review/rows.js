// The panel's list of spans, and its list of guideline warnings.

import { copyOf, paintBadge, part } from './parts.js';
import { isUnreviewed, state } from './state.js';

const DOTS = { High: '●●●', Medium: '●●○', Low: '●○○' };
const TAIL = 12; // characters at a span's end that always show

const rows = new Map(); // by the span's id. They are kept between edits, since most do not change

export function fillRows(spans) {
  const list = part('spans');
  const earlier = new Map(rows);
  rows.clear();
  for (const span of spans) {
    const content = JSON.stringify([span.type, span.words, span.confidence, state.chainOf.get(span.id)?.number]);
    const row = earlier.get(span.id);
    rows.set(span.id, row?.content === content ? row : Object.assign(rowFor(span), { content }));
  }
  for (const [id, row] of earlier) if (rows.get(id) !== row) row.remove();
  let next = list.firstElementChild;
  for (const row of rows.values()) {
    if (row === next) next = next.nextElementSibling;
    else list.insertBefore(row, next);
  }
}

export function showCurrentRow() {
  for (const [id, row] of rows) if (row.ariaCurrent || id === state.current) row.ariaCurrent = id === state.current || null;
  rows.get(state.current)?.scrollIntoView({ block: 'nearest' });
}

export function lightRows(ids) {
  for (const [id, row] of rows) row.classList.toggle('lit', ids.includes(id));
}

export function fillWarnings(spans) {
  part('warnings').hidden = !spans.length;
  part('warning-count').textContent = spans.length;
  part('warning-list').replaceChildren(
    ...spans.map((span) => {
      const row = copyOf('warning');
      row.dataset.span = span.id;
      row.children[0].textContent = span.warning;
      row.children[1].textContent = span.words;
      return row;
    }),
  );
}

function rowFor(span) {
  const row = copyOf('row');
  const [badge, words, confidence] = row.children;
  const characters = [...span.words];
  row.dataset.span = span.id;
  row.classList.toggle('reviewed', !isUnreviewed(span));
  paintBadge(badge, span);
  words.title = span.words;
  words.children[0].textContent = characters.slice(0, -TAIL).join('');
  words.children[1].textContent = characters.slice(-TAIL).join('');
  confidence.textContent = isUnreviewed(span) ? (DOTS[span.confidence] ?? '') : '✓';
  confidence.title = isUnreviewed(span) ? `${span.confidence} confidence` : 'Reviewed';
  confidence.dataset.confidence = span.confidence ?? '';
  return row;
}
