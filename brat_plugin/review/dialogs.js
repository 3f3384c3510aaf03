// The edits that brat's own dialogs send. Each carries the version on screen, and its fate is told as a key's is.

import { cancelGesture, reload } from './brat.js';
import { alarm, refuse, sayDone } from './messages.js';
import { isWorking } from './requests.js';
import { explainFailure } from './standing.js';
import { isSamePlace, state } from './state.js';
import { withoutCuts } from './wrapping.js';

const EDIT = /^((create|delete|split|reverse)[A-Z]|undo$|tag$)/;

export function watchDialogs() {
  // The drawing that is on its way would close the dialog, and the rest of a note would be typed as commands.
  dispatcher.on('showForm', () => {
    if (!isWorking()) return;
    queueMicrotask(cancelGesture);
    refuse("Your last action was still being saved, so brat's dialog did not open. Try again.");
  });
  $.ajaxPrefilter((options, original) => {
    if (options.url !== 'ajax.cgi' || typeof options.data !== 'string') return;
    const { success, error } = options;
    const { place, view } = state;
    options.isEdit = EDIT.test(original.data.action) && view && isSamePlace(original.data, place);
    options.success = (reply) => {
      if (reply.annotations) reply.annotations.assist = reply.assist;
      success(reply);
      if (options.isEdit) tell(reply, original.data.comment);
    };
    if (!options.isEdit) return;
    const fields = new URLSearchParams(options.data);
    fields.set('version', view.version);
    if (fields.get('id') && fields.get('offsets')) {
      fields.set('offsets', JSON.stringify(withoutCuts(JSON.parse(fields.get('offsets')))));
    }
    options.data = String(fields);
    options.error = (response, ...rest) => {
      error(response, ...rest);
      explainFailure(response.status, reasonIn(response.responseText), place, view.version);
    };
  });
}

function tell({ stale, exception, assistSummary }, note) {
  if (stale) reload();
  if (stale && note) alarm(`${stale} Copy your note if you still need it: ${note}`);
  else if (exception) refuse(stale ?? 'brat refused that edit, and nothing was changed.');
  else sayDone(assistSummary ?? "Saved an edit from brat's dialog.");
}

// The sidecar explains an error to brat's client in HTML.
function reasonIn(body) {
  try {
    return new DOMParser().parseFromString(JSON.parse(body).messages[0][0], 'text/html').body.textContent;
  } catch {
    return null;
  }
}
