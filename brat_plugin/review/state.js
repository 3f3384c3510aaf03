// What the plug-in knows of the document on screen, and who wants to hear when that changes.

const HUES = [135, 322, 52, 262, 180, 2, 88, 290, 225, 22]; // those near a citation's blue and a patent's orange come last

export const state = {
  place: null, // the collection and document, as brat names them
  view: null, // what the sidecar said of the version that is drawn; null with no document
  characters: [], // of the text. Offsets count code points, and JavaScript's strings do not
  spans: new Map(),
  chains: [],
  chainOf: new Map(),
  current: null, // the id of the span that the keys act on
  position: 0, // the offset from which they go on when no span is current
  selection: null, // the start and end of the selected words, which the keys act on instead
  offer: null, // where else the span that was just marked or corrected could be
  boundKeys: new Map(), // the command for each key
  dragging: null, // while the mouse is selecting: a promise of the button's release
};

const listeners = new Map();

export function on(event, listener) {
  listeners.set(event, [...(listeners.get(event) ?? []), listener]);
}

export function emit(event, ...values) {
  for (const listener of listeners.get(event) ?? []) listener(...values);
}

export const isSamePlace = (one, other) => one?.collection === other?.collection && one?.document === other?.document;

export function setView(place, view, text = '') {
  const sameText = isSamePlace(place, state.place) && text === state.characters.join('');
  const before = state.spans.get(state.current);
  if (!sameText) Object.assign(state, { characters: [...text], selection: null, position: 0 });
  if (view?.version !== state.view?.version) state.offer = null;
  state.place = place;
  state.view = view;
  state.spans = new Map((view?.spans ?? []).map((span) => [span.id, span]));
  state.chains = (view?.chains ?? []).map((chain) => ({ ...chain, ...colours(chain.number) }));
  state.chainOf = new Map(state.chains.flatMap((chain) => chain.members.map((id) => [id, chain])));
  // brat gives a deleted span's id to the next new one, so the id alone does not make it the same span.
  const now = sameText && state.spans.get(state.current);
  if (!now || now.end <= before.start || before.end <= now.start) state.current = null;
}

export function choose(id) {
  state.current = state.spans.has(id) ? id : null;
  state.position = state.spans.get(id)?.start ?? state.position;
  emit('chosen');
}

export const wordsOf = ({ start, end }) => state.characters.slice(start, end).join('');
export const isUnreviewed = (span) => span.confidence !== null;
export const isDoubtful = (span) => Boolean(span.warning) || (isUnreviewed(span) && span.confidence !== 'High');
export const spansTouching = ({ start, end }) => state.view.spans.filter((span) => span.start < end && start < span.end);

function colours(number) {
  const hue = HUES[(number - 1) % HUES.length] + 14 * Math.floor((number - 1) / HUES.length);
  return { fill: `hsl(${hue} 80% 78%)`, tint: `hsl(${hue} 85% 92%)`, line: `hsl(${hue} 60% 34%)` };
}
