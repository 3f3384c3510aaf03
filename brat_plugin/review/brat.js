// The plug-in's link to brat's client: which document it shows, and drawings on request.

import { prepareText } from './astral.js';
import { emit, isSamePlace, setView, state } from './state.js';

const ESCAPE = { which: 27 };
let address = null; // where brat's address bar points, which is ahead of the drawing while a document loads

export function connect() {
  dispatcher.on('current', (collection, document) => {
    address = { collection, document };
    if (state.place && !isOnScreen(state.place)) clear();
  });
  dispatcher.on('clearSVG', clear);
  dispatcher.on('newSourceData', (source) => {
    setView({ collection: source.collection, document: source.document }, source.assist ?? null, prepareText(source));
    emit('loaded', source);
  });
  dispatcher.on('doneRendering', () => emit('drawn'));
  // If the plug-in was very slow to load, brat has begun without it.
  const { collection, document } = URLHash.parse(location.hash);
  address = { collection, document };
  if ($('#svg g.text').length) reload();
}

export const isOnScreen = (place) => isSamePlace(place, address);

// While brat waits for the words of a Move, or has a type locked, a drag is brat's. Version 1.3 has no lock.
export const wantsTheDrag = () => isMoving() || $('#unlock_type_button').is((_, button) => button.style.display !== 'none');

export const isDrawingArc = () => $('#svg svg').hasClass('unselectable');

export const hasDialogOpen = () => $('.ui-dialog:visible > .ui-dialog-content').not('#waiter').length > 0;

export function cancelGesture() {
  dispatcher.post('keydown', [ESCAPE]);
}

export async function draw(source, place) {
  await state.dragging;
  // A Move that is under way holds on to an id, which may now be another span's.
  if (isMoving()) cancelGesture();
  dispatcher.post('renderData', [{ ...source, ...place }]);
  // brat draws in a timer that it sets at once, and timers run in order.
  await new Promise((resolve) => setTimeout(resolve));
}

export async function reload() {
  await state.dragging;
  cancelGesture();
  const request = { action: 'getDocument', ...address };
  dispatcher.post('ajax', [request, 'renderData', { ...address }]);
}

const isMoving = () => $('#svg svg').hasClass('reselect');

function clear() {
  setView(null, null);
  emit('drawn');
}
