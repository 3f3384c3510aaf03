// The annotator's choices, kept in the browser.

import { emit } from './state.js';

const defaults = { lines: false, quickDrag: true };

export function preference(name) {
  const stored = localStorage.getItem(`assist.${name}`);
  return stored === null ? defaults[name] : stored === 'true';
}

export function setDefault(name, value) {
  defaults[name] = value;
}

export function toggle(name) {
  localStorage.setItem(`assist.${name}`, !preference(name));
  emit('preference', name);
}
