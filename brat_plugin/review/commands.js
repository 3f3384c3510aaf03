// What the annotator can ask for, by key or by button. The sidecar works out the edits.

import { announce, refuse, say } from './messages.js';
import { toggle } from './preferences.js';
import { dropWaiting, inTurn, send, stop } from './requests.js';
import { handSelectionToBrat, select, takeSelection } from './selection.js';
import { choose, emit, isDoubtful, isUnreviewed, spansTouching, state } from './state.js';

// A task for the span that was clicked, or else for the one that is current when its turn comes.
const withSpan = (task) => (clicked) => {
  if (state.selection && !clicked) return refuse('That key is for a span, and words are selected. Esc again drops them.');
  inTurn(() => task(clicked ?? state.current ?? stop('Choose a span first, with J or a click.', { harmless: true }), clicked));
};

// One task for the selection if there is one, and another for the current span.
const either = (forSelection, forSpan) => (clicked) => {
  const selection = !clicked && takeSelection();
  if (selection) inTurn(() => forSelection(selection));
  else forSpan(clicked);
};

const onSpan = (command, fields) => withSpan((span) => send(command, { span, ...fields }));
const onDocument = (command) => () => inTurn(() => send(command));

// After a verdict on the current span, the next suggestion is current. After the last, none is.
const verdict = (command) =>
  withSpan(async (span, clicked) => {
    const [current, following] = [state.current, spansAfterCurrent()];
    await send(command, { span });
    if (clicked) return choose(current);
    choose(following.find(({ id }) => state.spans.has(id) && isUnreviewed(state.spans.get(id)))?.id);
  });

const verdictOnAll = (command) => either((selection) => send(command, selection), verdict(command));

export const markAs = (type) => either((selection) => send('mark', { ...selection, type }), onSpan('retype', { type }));

const goTo = (candidates, none) => () => {
  const from = takeSelection();
  inTurn(() => {
    if (from) Object.assign(state, { current: null, position: from.start });
    const [span] = candidates();
    if (!span) say(none);
    choose(span?.id);
  });
};

const leaveWith = (command) => () =>
  inTurn(async () => {
    const { document: name } = state.place;
    const { next } = await send(command);
    dropWaiting();
    choose(null);
    const left = command === 'finish' ? `Finished ${name}.` : next ? `Left ${name} unfinished.` : '';
    announce(`${left} ${next ? "The browser's Back button returns to it." : 'No other document is waiting for you.'}`.trim());
    if (next) location.hash = next;
  });

export const commands = {
  next: goTo(() => [...spansAfterCurrent(), ...currentSpan()], 'There are no spans.'),
  previous: goTo(() => [...spansAfterCurrent().reverse(), ...currentSpan()], 'There are no spans.'),
  doubtful: goTo(() => [...spansAfterCurrent(), ...currentSpan()].filter(isDoubtful), 'No span is doubtful.'),
  accept: verdict('accept'),
  reject: verdict('reject'),
  'reject-chain': verdict('reject-chain'),
  'accept-all': verdictOnAll('accept-all'),
  'reject-all': verdictOnAll('reject-all'),
  'accept-high': onDocument('accept-high'),
  'reject-low': onDocument('reject-low'),
  repeat: onSpan('repeat'),
  'next-best': onSpan('next-best'),
  'grow-left': onSpan('grow-left'),
  'shrink-left': onSpan('shrink-left'),
  'shrink-right': onSpan('shrink-right'),
  'grow-right': onSpan('grow-right'),
  'take-edges': either((selection) => send(piecesIn(selection).count > 1 ? 'join' : 'take-edges', selection), onSpan('take-edges')),
  'take-out': onSpan('take-out'),
  split: onSpan('split'),
  'next-type': onSpan('next-type'),
  dialog: handSelectionToBrat,
  undo: onDocument('undo'),
  redo: onDocument('redo'),
  suggest() {
    const selection = takeSelection();
    inTurn(() => {
      say('Asking the models…');
      return send('suggest', selection ?? {});
    });
  },
  finish: leaveWith('finish'),
  skip: leaveWith('next'),
  reopen: onDocument('reopen'),
  documents: () => inTurn(() => document.getElementById('collection_browser_button').click()),
  lines: () => toggle('lines'),
  help: () => emit('help'),
  guidelines: () => document.getElementById('assist-guidelines').click(),
};

// The spans in a selection that could be joined into one.
export function piecesIn(selection) {
  const count = (family) => spansTouching(selection).filter((span) => span.family === family).length;
  return count('citation') > 1 ? { count: count('citation'), noun: 'citations' } : { count: count('entity'), noun: 'spans' };
}

export function markDragged(selection, { chained = false } = {}) {
  const other = () => state.current ?? stop('Shift-drag adds to the chain of the current span. Choose one first.');
  inTurn(() => send('mark', { ...selection, other: chained ? other() : null }));
}

export function link(span, other, { alone }) {
  inTurn(() => send(alone ? 'move' : 'merge', { span, other }));
}

// The selected words, or else the current span, go to the chain with that number.
export function sendToChain(number, { merge }) {
  const other = () => state.chains.find((chain) => chain.number === number)?.members[0] ?? stop(`There is no chain ${number}.`);
  const forSpan = withSpan((span) => send(merge ? 'merge' : 'move', { span, other: other() }));
  either((selection) => send('mark', { ...selection, other: other() }), forSpan)();
}

export function goToSpan(id) {
  select(null);
  inTurn(() => choose(id));
}

const currentSpan = () => [state.spans.get(state.current)].filter(Boolean);

// In reading order, round the end of the text and up to the current one.
function spansAfterCurrent() {
  const { spans } = state.view;
  const index = spans.findIndex((span) => span.id === state.current);
  if (index >= 0) return [...spans.slice(index + 1), ...spans.slice(0, index)];
  return [...spans.filter((span) => span.start >= state.position), ...spans.filter((span) => span.start < state.position)];
}
