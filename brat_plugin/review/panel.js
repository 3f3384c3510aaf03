// The review panel. Its markup is in panel.html, and a document's words only ever go in as text.

import { isBounce } from './bounce.js';
import { fillCard } from './card.js';
import { commands, goToSpan, markAs, sendToChain } from './commands.js';
import { predatesDrawing } from './layout.js';
import { refuse } from './messages.js';
import { part, setButton } from './parts.js';
import { preference, toggle } from './preferences.js';
import { fillRows, fillWarnings, lightRows, showCurrentRow } from './rows.js';
import { emit, isDoubtful, isUnreviewed, on, state } from './state.js';

// These leave the same span current, so pressing them again and again is meant.
const REPEATABLE = ['grow-left', 'grow-right', 'shrink-left', 'shrink-right', 'next-best', 'next-type', 'undo', 'redo', 'doubtful'];

export function startPanel() {
  const panel = part('panel');
  on('drawn', fill);
  on('noticed', fill);
  on('loaded', ({ assistProblem }) => {
    part('problem').textContent = assistProblem ? `This document cannot be reviewed. Tell your lead: ${assistProblem}` : '';
  });
  on('chosen', showCurrent);
  on('selected', () => state.view && fillCard());
  on('preference', showPreferences);
  on('busy', (busy) => panel.setAttribute('aria-busy', busy));
  on('pointed', (id) => lightRows(state.chainOf.get(id)?.members ?? []));
  dispatcher.on('docChanged', () => {
    part('problem').textContent = '';
    part('list').scrollTo(0, 0);
    scrollTo(0, 0);
  });

  // A press in the panel must not end the selection in the text, which the button may be about.
  panel.addEventListener('mousedown', (event) => part('message').contains(event.target) || event.preventDefault());
  panel.addEventListener('click', click);
  panel.addEventListener('change', ({ target }) => toggle(target.name));
  panel.addEventListener('mouseover', ({ target }) => {
    const { span, first } = target.closest('[data-span], [data-first]')?.dataset ?? {};
    emit('pointed', span ?? first ?? null);
  });
  fill();
}

function click(event) {
  const { runs, chain, type } = event.target.closest('button')?.dataset ?? {};
  const span = event.target.closest('[data-span]')?.dataset.span;
  if (!runs && !chain && !type) return span && goToSpan(span);
  if (!REPEATABLE.includes(runs) && isBounce('click', event)) return;
  if (span && predatesDrawing(event)) return refuse('The list changed under that click, so nothing was rejected.');
  if (runs) commands[runs](span);
  else if (chain) sendToChain(Number(chain), { merge: event.shiftKey });
  else markAs(type)();
}

function fill() {
  const { view } = state;
  part('panel').dataset.state = !view ? 'closed' : view.finished ? 'finished' : 'open';
  part('whose').textContent = view?.whose ?? '';
  showPreferences();
  if (!view) return;
  const unreviewed = view.spans.filter(isUnreviewed);
  part('left').textContent = unreviewed.length;
  part('doubtful').textContent = unreviewed.filter(isDoubtful).length;
  for (const [command, confidence] of [['accept-high', 'High'], ['reject-low', 'Low']]) {
    const count = unreviewed.filter((span) => span.confidence === confidence).length;
    setButton(command, { label: count, enabled: count > 0 });
  }
  setButton('undo', { enabled: view.canUndo });
  setButton('redo', { enabled: view.canRedo });
  Object.assign(part('progress'), { max: view.spans.length || 1, value: view.spans.length - unreviewed.length });
  part('notice').textContent = view.notice?.text ?? '';
  part('notice').dataset.kind = view.notice?.kind ?? '';
  part('offered').textContent = view.offered;
  part('empty').hidden = Boolean(view.notice) || view.spans.length > 0;
  fillRows(view.spans);
  fillWarnings(view.spans.filter((span) => span.warning));
  showCurrent();
}

function showCurrent() {
  if (!state.view) return;
  showCurrentRow();
  fillCard();
}

function showPreferences() {
  for (const box of part('panel').querySelectorAll('input[type=checkbox]')) box.checked = preference(box.name);
}
