// Puts the plug-in's parts together.

import { connect } from './brat.js';
import { watchDialogs } from './dialogs.js';
import { startDrawing } from './drawing.js';
import { startKeys } from './keys.js';
import { startLabelTools } from './label-tools.js';
import { startLayout } from './layout.js';
import { startMessages } from './messages.js';
import { startPanel } from './panel.js';
import { startPointer } from './pointer.js';
import { isIdle } from './requests.js';
import { startSelection } from './selection.js';
import { keepLooking } from './standing.js';
import { startTypes } from './types.js';
import { startWrapping } from './wrapping.js';

export async function start(currentCollection) {
  const markup = await (await fetch(new URL('panel.html', import.meta.url))).text();
  const parsed = new DOMParser().parseFromString(markup, 'text/html');
  document.body.append(...parsed.body.children);
  document.body.classList.add('assist');
  startMessages();
  startLayout();
  startWrapping();
  startSelection();
  startTypes(currentCollection);
  startDrawing();
  startPanel();
  startLabelTools();
  startPointer();
  startKeys();
  watchDialogs();
  connect();
  keepLooking(isIdle);
}
