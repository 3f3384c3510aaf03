// Sending commands to the sidecar, one at a time. Keys that are pressed meanwhile wait their turn.

import { draw, isOnScreen, reload } from './brat.js';
import { alarm, inform, refuse, say, sayDone } from './messages.js';
import { select } from './selection.js';
import { explainFailure } from './standing.js';
import { choose, emit, state } from './state.js';

const waiting = [];
let working = false;

// The task has not done what later keys count on. The annotator has been told why.
class Stopped extends Error {}

export const isWorking = () => working;
export const isIdle = () => !working && !$.active;

export function inTurn(task) {
  waiting.push({ task, place: state.place });
  if (!working) work();
}

// Returns how many there were.
export function dropWaiting() {
  return waiting.splice(0).length;
}

// After a harmless refusal, keys go on working unless some were dropped.
export function stop(reason, { harmless = false } = {}) {
  if (dropWaiting()) refuse(`${reason} What you did after it was dropped too.`);
  else if (harmless) inform(reason);
  else refuse(reason);
  throw new Stopped();
}

// Call it from a task. Resolves to the reply once the document is drawn anew.
export async function send(command, fields = {}) {
  const { place } = state;
  const reply = await post(place, state.view.version, { command, ...fields });
  if (reply.outcome !== 'done') handleRefusal(reply, place, fields);
  if (reply.annotations === null) {
    alarm(`${reply.message} That is saved, but brat is not answering, so the page is out of date.`);
    throw new Stopped();
  }
  if (reply.annotations && isOnScreen(place)) {
    await draw(reply.annotations, place);
    state.offer = reply.offer;
    choose(reply.focus ?? state.current);
  }
  if (reply.message && command !== 'finish') sayDone(reply.message);
  return reply;
}

function handleRefusal({ outcome, message, selected, harmless }, place, { start, end }) {
  if (outcome === 'stale' && isOnScreen(place)) reload();
  else if (end && isOnScreen(place) && !state.selection && !state.dragging) select({ start, end });
  if (!selected || waiting.length) stop(message, { harmless });
  say(`${message} Choose what to do with it.`);
  throw new Stopped();
}

async function post(place, version, fields) {
  const given = Object.entries({ ...place, version, ...fields }).filter(([, value]) => value !== null && value !== undefined);
  const response = await fetch('assist/api/review', { method: 'POST', body: new URLSearchParams(given) }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (reply?.outcome) return reply;
  explainFailure(response?.status, reply?.error, place, version);
  throw new Stopped();
}

async function work() {
  emit('busy', (working = true));
  try {
    while (waiting.length) {
      const { task, place } = waiting.shift();
      if (!state.view || !isOnScreen(place)) stop(`You left ${place?.document} before your last keys had their turn.`);
      await task();
    }
  } catch (error) {
    dropWaiting();
    if (!(error instanceof Stopped)) throw error;
  } finally {
    emit('busy', (working = false));
  }
}

addEventListener('beforeunload', (event) => waiting.length && event.preventDefault());
