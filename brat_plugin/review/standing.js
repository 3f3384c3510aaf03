// Asking the sidecar how the document stands: while its suggestions are awaited, and when a reply was lost.

import { hasDialogOpen, isOnScreen, reload } from './brat.js';
import { alarm, refuse, say } from './messages.js';
import { emit, state } from './state.js';

const SOON = 1000; // milliseconds
const LOOKS_BETWEEN = 10; // when nothing is awaited, only one look in so many is taken
const LOGGED_OUT = 401;

export function keepLooking(isIdle) {
  let looks = 0;
  async function look() {
    const { place, view } = state;
    const waiting = ['waiting', 'learning'].includes(view?.notice?.kind);
    if (view && !document.hidden && isIdle() && (waiting || ++looks % LOOKS_BETWEEN === 0)) {
      const standing = await ask(place, view.version);
      if (standing && state.view === view && isIdle() && !hasDialogOpen()) follow(standing, waiting);
    }
    setTimeout(look, SOON);
  }
  look();
}

// `reason` is the sidecar's. With none, its answer never came, and the edit may have been saved or not.
export async function explainFailure(status, reason, place, version) {
  const edit = `Your last edit in ${place.document}`;
  if (status === LOGGED_OUT) return alarm(`${edit} was not saved, because your login had ended.`, { logIn: true });
  if (reason && status < 500) return refuse(`${reason} Nothing was changed.`);
  alarm(`${reason ?? 'The server is not answering.'} ${edit} may not be saved. Checking…`);
  let standing;
  while (!(standing = await ask(place, version))) await new Promise((resolve) => setTimeout(resolve, SOON));
  const cause = reason ?? 'The answer to it was lost.';
  if (standing.status === LOGGED_OUT) alarm(`${edit} may not be saved. Log in, and check it.`, { logIn: true });
  else if (standing.changed === null) alarm(`${edit} was not saved. ${cause}`);
  else if (standing.byYou) alarm(`${edit} was saved. ${cause} Keys that you pressed after it were dropped.`);
  else alarm(`${edit} may not be saved, and the document has changed. Check it.`);
  if (standing.changed && isOnScreen(place)) reload();
}

function follow({ changed, notice, error }, waiting) {
  if (error) return;
  if (changed === 'text') refuse('The text of this document has just been changed.');
  else if (changed && waiting) say(state.view.notice.kind === 'waiting' ? 'The document is ready.' : 'The document has been brought up to date.');
  if (changed === 'text' || (changed && waiting)) return reload();
  const shown = changed ? { kind: 'note', text: 'This document has been changed elsewhere. Reload it to see how.' } : notice;
  if (shown?.text !== state.view.notice?.text) {
    state.view.notice = shown;
    emit('noticed');
  }
}

// Null while the sidecar cannot be reached.
async function ask(place, version) {
  try {
    const response = await fetch(`assist/api/review?${new URLSearchParams({ ...place, version })}`);
    return response.status < 500 ? { status: response.status, ...(await response.json()) } : null;
  } catch {
    return null;
  }
}
