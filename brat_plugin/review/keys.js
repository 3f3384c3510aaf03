// The review keys. They are read from the help sheet, so that what it lists is what works.
// Outside its dialogs brat uses only Tab, Enter, Escape, the arrows and some Ctrl keys.

import { isBounce } from './bounce.js';
import { hasDialogOpen } from './brat.js';
import { commands, markAs, markDragged, sendToChain } from './commands.js';
import { moveCursor, movesCursor, startCursor } from './cursor.js';
import { dismiss, holdsKeys, say } from './messages.js';
import { inTurn } from './requests.js';
import { select, takeSelection } from './selection.js';
import { emit, on, state } from './state.js';
import { marksDirectly, typeWithKey } from './types.js';

const SECOND_DIGIT_WITHIN = 700; // milliseconds
const MODIFIERS = ['Shift', 'Control', 'Alt', 'AltGraph', 'Meta', 'CapsLock'];
let typed = null; // the digits of a chain's number, while another could follow
let mergeNext = false; // the next number is that of a chain to merge with
let typeNext = false; // the next key is that of a type
let held = null; // while the cursor waits for its turn: the keys that came after it, which are about its words

export function startKeys() {
  const help = document.getElementById('assist-help');
  state.boundKeys = new Map([...help.querySelectorAll('kbd[data-runs]')].map((kbd) => [kbd.textContent, kbd.dataset.runs]));
  on('help', () => help.showModal());
  on('busy', (busy) => busy || (held = null));
  help.addEventListener('click', () => help.close());

  addEventListener(
    'keydown',
    (event) => {
      if (help.open) {
        event.stopPropagation();
        if (event.key === '?') help.close();
      } else if (isTyping(event) || hasDialogOpen() || MODIFIERS.includes(event.key)) {
        return;
      } else if (state.view && movesOrUsesFocus(event)) {
        event.stopPropagation();
      } else if (respond(event)) {
        event.preventDefault();
        event.stopPropagation();
      }
    },
    { capture: true },
  );
  // A number that is still being typed is meant for the span that is current now.
  addEventListener('mousedown', endNumber, { capture: true });
  addEventListener('mousedown', () => (typeNext = false), { capture: true });
}

// Tab is the browser's again, which brat takes for its list of documents, and it leads into the panel first.
function movesOrUsesFocus(event) {
  const inPanel = event.target.closest?.('#assist-panel, #assist-banner');
  if (event.key === 'Tab' && !inPanel) {
    event.preventDefault();
    document.querySelector('#assist-banner:not([hidden]) :is(a, button):not([hidden]), #assist-panel a').focus();
  }
  // Held down, Enter would press a button again and again.
  if (event.key === 'Enter' && event.repeat && inPanel) event.preventDefault();
  return event.key === 'Tab' || (inPanel && (event.key === 'Enter' || event.key === ' '));
}

// False if the key is not ours.
function respond(event) {
  if (event.key !== 'Escape') return state.view && handle(event);
  return held ? held.push(event) : escape();
}

// It ends one thing at a time. With nothing of ours to end, it is brat's.
function escape() {
  if (typed || mergeNext) say('No chain was chosen.');
  clearTimeout(typed?.timer);
  [typed, mergeNext, typeNext] = [null, false, false];
  emit('escape');
  if (dismiss()) return true;
  document.activeElement?.blur();
  select(null);
  return false;
}

function handle(event) {
  if (event.altKey) return false;
  const type = typeFor(event);
  const name = type ? 'type' : commandFor(event);
  if (typeNext && !type && !held && !event.repeat) {
    typeNext = false;
    say('No type has that key.');
    return true;
  }
  const digit = name || event.ctrlKey || event.metaKey ? null : digitOf(event);
  if (!name && !digit) return false;
  if (held) return held.push(event);
  // A key that is held down may walk through the spans, but must not reject them all.
  if (event.repeat && !['next', 'previous', 'move'].includes(name)) return true;
  if (name !== 'help' && holdsKeys()) return true;
  if (digit) addDigit(digit, event);
  else run(name, event, type);
  return true;
}

// A type's key acts after F, on selected words, and on the current span if no command has that key.
function typeFor(event) {
  const key = nameOf(event);
  const type = event.ctrlKey || event.metaKey ? null : typeWithKey(key);
  if (!type || typeNext) return type;
  if (state.selection || held) return marksDirectly(type) ? type : null;
  return state.boundKeys.has(key) || digitOf(event) ? null : type;
}

function run(name, event, type) {
  endNumber();
  typeNext = name === 'choose-type';
  if (type) {
    markAs(type.type)();
  } else if (typeNext) {
    say('Which type? Press its key.');
  } else if (name === 'merge') {
    mergeNext = true;
    say('Merge with which chain? Type its number.');
  } else if (name === 'cursor') {
    startCursorInTurn();
  } else if (name === 'move' || name === 'mark') {
    // A number that has just ended may have used the selection up.
    if (!state.selection) return;
    if (name === 'move') moveCursor(event);
    else markDragged(takeSelection());
  } else if (name !== 'finish' || !isBounce(name, event)) {
    commands[name]();
  }
}

// It starts at the span that is current once earlier keys have acted.
function startCursorInTurn() {
  const keys = (held = []);
  inTurn(() => {
    held = null;
    startCursor();
    keys.forEach(respond);
  });
}

function commandFor(event) {
  const selecting = state.selection || held;
  if (selecting && movesCursor(event)) return 'move';
  const name = nameOf(event);
  if (event.ctrlKey || event.metaKey) return { Z: 'undo', 'Shift Z': 'redo', Y: 'redo' }[name];
  return selecting || !['Space', 'Enter'].includes(name) ? state.boundKeys.get(name) : null;
}

// A letter is the one on the key, in any Latin layout. Caps Lock must not turn "reject" into "reject the chain".
function nameOf({ key, code, shiftKey }) {
  const letter = /^[a-z]$/i.test(key) ? key : /^(?!\p{Script=Latin})\p{L}$/u.test(key) && /^Key(.)$/.exec(code)?.[1];
  if (letter) return `${shiftKey ? 'Shift ' : ''}${letter.toUpperCase()}`;
  return key === ' ' ? 'Space' : key;
}

function digitOf({ key, code }) {
  return /^\d$/.exec(key)?.[0] ?? /^Digit(\d)$/.exec(code)?.[1];
}

function isTyping({ target }) {
  return target.matches?.('textarea, select, input:not([type=checkbox], [type=button], [readonly])');
}

function addDigit(digit, event) {
  clearTimeout(typed?.timer);
  const digits = (typed?.digits ?? '') + digit;
  // Where it takes Shift to type a digit, as on AZERTY, Shift means nothing more.
  const shifted = event.shiftKey && event.key !== digit && !(event.getModifierState('CapsLock') && isAzerty(event));
  typed = { digits, merge: typed?.merge ?? (mergeNext || shifted), timer: setTimeout(endNumber, SECOND_DIGIT_WITHIN) };
  const couldGoOn = state.chains.some(({ number }) => `${number}` !== digits && `${number}`.startsWith(digits));
  if (couldGoOn) say(`Chain ${digits}…`);
  else endNumber();
}

// There, Shift under Caps Lock gives the key's plain sign.
const isAzerty = ({ key, code }) => key.toLowerCase() === 'à&é"\'(-è_ç'[code.at(-1)];

function endNumber() {
  mergeNext = false;
  if (!typed) return;
  const { digits, merge, timer } = typed;
  typed = null;
  clearTimeout(timer);
  if (!holdsKeys()) sendToChain(Number(digits), { merge });
}
