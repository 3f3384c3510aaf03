// The Import page: sends the form with a progress bar, and then shows the import's progress.
const form = document.querySelector('#upload');
const progress = document.querySelector('#progress');
const errorNotice = document.querySelector('#upload-error');
const bar = progress.querySelector('progress');

const formatMegabytes = (bytes) => `${Math.round(bytes / 1e6).toLocaleString('en')} MB`;
const sleep = (seconds) => new Promise((resolve) => { setTimeout(resolve, seconds * 1000); });
let stage = 'idle'; // then 'checking', 'sending' and 'importing'

function showProgress(message, fraction) {
  progress.hidden = false;
  progress.querySelector('span').textContent = message;
  if (fraction === undefined) bar.removeAttribute('value');
  else bar.value = fraction;
}

async function fetchStatus() {
  const response = await fetch(progress.dataset.url);
  if (response.redirected) window.location.reload(); // the session expired: log in and return here
  return response.json();
}

function sendForm(body) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('POST', form.action);
    request.responseType = 'document';
    request.upload.onprogress = ({ loaded, total }) => showProgress(`Sent ${formatMegabytes(loaded)} of ${formatMegabytes(total)}.`, loaded / total);
    request.upload.onload = () => { stage = 'importing'; showProgress('Sent. The import is starting.'); };
    request.onload = () => resolve(request);
    request.onerror = reject;
    request.send(body);
  });
}

// Returns an error message, or '' on success.
async function uploadFiles() {
  const size = [...form.elements.files.files].reduce((sum, file) => sum + file.size, 0);
  const inboxHint = 'Put the files into the inbox directory.';
  try {
    const { limit } = await fetchStatus();
    stage = 'sending';
    if (size > limit) return `That is ${formatMegabytes(size)}, and the upload limit is ${formatMegabytes(limit)}. ${inboxHint}`;
    const { status: code, response } = await sendForm(new FormData(form));
    if (code === 200) return '';
    const cause = response?.querySelector('#cause')?.textContent;
    if (cause || stage === 'sending' || code === 413) return cause ?? `The server, or a proxy in front of it, refused the upload. ${inboxHint}`;
  } catch {
    if (stage !== 'importing') return `The connection was lost, and nothing was imported. Try again. ${inboxHint.replace('Put', 'Or put')}`;
  }
  return ''; // A proxy timed out. The import continues, and the page will show it.
}

async function pollProgress() {
  for (let wasRunning = !progress.hidden; ; await sleep(1)) {
    if (stage !== 'importing' && !(stage === 'idle' && wasRunning)) continue;
    const { running } = await fetchStatus().catch(() => ({ running: 'The server does not answer.' }));
    if (running && stage !== 'sending') showProgress(running);
    if (!running && stage === 'idle') {
      wasRunning = false;
      progress.hidden = true;
      if (!form?.elements.files.files.length) window.location.reload();
    }
  }
}

form?.addEventListener('submit', async (event) => {
  event.preventDefault();
  if (stage !== 'idle') return;
  const button = form.querySelector('button');
  [stage, button.disabled, errorNotice.hidden] = ['checking', true, true];
  showProgress('Sending.', 0);
  const problem = await uploadFiles();
  if (problem) {
    [stage, button.disabled, progress.hidden] = ['idle', false, true];
    [errorNotice.textContent, errorNotice.hidden] = [problem, false];
  } else {
    form.reset();
    stage = 'importing';
    window.location.reload();
  }
});
window.addEventListener('beforeunload', (event) => stage === 'sending' && event.preventDefault());
pollProgress();
