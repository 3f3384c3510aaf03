// What the annotator is told: a log of what each action did, and a banner for what must not be missed.

import { on, state } from './state.js';

const KEPT = 50; // lines of the log
const READING_TAKES = 3000; // milliseconds
const STORED = 'assist.banner';

const part = (name) => document.getElementById(`assist-${name}`);
let banner = null;
let user = null;

export function startMessages() {
  part('banner').querySelector('button').addEventListener('click', dismiss);
  // Whoever reaches for the mouse aims anew, so later keys no longer count on the step that failed.
  addEventListener('mousedown', releaseKeys, { capture: true });
  // A message is about one document, and for one user.
  dispatcher.on('docChanged', () => (banner?.kind === 'trouble' && !banner.lasting ? dismiss() : releaseKeys()));
  const stored = JSON.parse(sessionStorage.getItem(STORED));
  on('loaded', () => {
    if (!state.view || state.view.user === user) return;
    if (user === null && !banner && stored?.user === state.view.user) showBanner({ ...stored, logIn: false, holdsKeys: false });
    else if (user !== null) dismiss();
    user = state.view.user;
  });
}

function releaseKeys() {
  if (banner) showBanner({ ...banner, holdsKeys: false });
}

export function say(text, kind = '') {
  const log = part('message');
  log.append(Object.assign(document.createElement('p'), { textContent: text, className: kind }));
  if (log.children.length > KEPT) log.firstElementChild.remove();
  log.scrollTop = log.lastElementChild.offsetTop;
}

// No key acts until it is dismissed, since keys that are typed ahead would hit the wrong span.
export function refuse(text) {
  say(text, 'trouble');
  showBanner({ ...(banner?.lasting ? banner : { text, kind: 'trouble' }), holdsKeys: true });
}

// For an action that had nothing to act on. Later keys act as usual.
export function inform(text) {
  say(text, 'trouble');
  if (!banner?.lasting) showBanner({ text, kind: 'trouble', transient: true });
}

// Like a refusal, but only its reader takes it away, also after a reload or a new login.
export function alarm(text, { logIn = false } = {}) {
  if (text !== banner?.text) say(text, 'trouble');
  showBanner({ text, kind: 'trouble', holdsKeys: true, lasting: true, logIn });
}

export function announce(text) {
  say(text);
  if (!banner?.lasting) showBanner({ text, kind: 'good' });
}

// A later edit that works takes away a banner that has been up long enough to read.
export function sayDone(text) {
  say(text);
  if (banner && !banner.lasting && (banner.transient || Date.now() - banner.since > READING_TAKES)) dismiss();
}

export function holdsKeys() {
  if (banner?.holdsKeys) part('banner').animate({ translate: ['0', '-8px', '8px', '0'] }, 200);
  return Boolean(banner?.holdsKeys);
}

// False if there was no banner.
export function dismiss() {
  const shown = banner !== null;
  showBanner(null);
  return shown;
}

function showBanner(wanted) {
  banner = wanted && { since: Date.now(), user, ...wanted };
  if (banner?.lasting) sessionStorage.setItem(STORED, JSON.stringify(banner));
  else sessionStorage.removeItem(STORED);
  part('banner').hidden = !banner;
  if (!banner) return;
  const [text, link] = part('banner').children;
  part('banner').className = banner.kind;
  text.textContent = banner.text;
  link.hidden = !banner.logIn;
  link.href = `assist/login?next=${encodeURIComponent(location.pathname + location.hash)}`;
}
