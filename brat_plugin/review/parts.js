// The pieces of markup that the panel's sections share.

import { state } from './state.js';
import { isOurs, typeNamed } from './types.js';

export const part = (name) => document.getElementById(`assist-${name}`);

export function copyOf(template) {
  return document.importNode(part(`${template}-template`).content.firstElementChild, true);
}

// The panel's first button for a command. The label goes into its span.
export function setButton(command, { label, enabled = true, shown = true }) {
  const button = part('panel').querySelector(`[data-runs="${command}"]`);
  Object.assign(button, { disabled: !enabled, hidden: !shown });
  if (label !== undefined) button.querySelector('span').textContent = label;
}

export function paintBadge(badge, span) {
  const chain = state.chainOf.get(span.id);
  const type = typeNamed(span.type);
  badge.dataset.type = span.type;
  badge.textContent = chain ? `#${chain.number}` : [...type.name].slice(0, isOurs(span.type) ? 1 : 4).join('');
  badge.title = type.name;
  if (!isOurs(span.type)) Object.assign(badge.style, { background: type.bgColor, color: type.fgColor });
  if (chain) Object.assign(badge.style, { background: chain.fill, borderColor: chain.line });
}
