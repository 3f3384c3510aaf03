// What the plug-in adds to brat's drawing: chain numbers and colours, the current span, its repeats, and the lit chain.

import { currentLayout } from './layout.js';
import { preference } from './preferences.js';
import { on, state } from './state.js';

const MARGIN = 110; // pixels that stay visible above and below the current span
let drawn = null; // brat's own model of the drawing

export function startDrawing() {
  on('loaded', chooseLines);
  on('preference', (name) => name === 'lines' && state.view && dispatcher.post('resetData'));
  dispatcher.on('dataReady', (data) => {
    drawn = data;
    labelChains(data);
    // brat makes no room for the label of a span whose comment is of a kind that it does not know, such as ours.
    for (const span of Object.values(data.spans)) if (span.shadowClass === 'Sidecar') span.shadowClass = undefined;
  });
  on('drawn', () => {
    if (!state.view) return;
    colourChains();
    showCurrent();
  });
  on('chosen', () => {
    showCurrent();
    scrollToCurrent();
  });
  on('selected', () => state.view && showCurrent());
  on('pointed', (id) => outline('assist-lit', state.chainOf.get(id)?.members ?? []));
}

// With a number on every mention, brat's lines between them mostly cost room.
function chooseLines(source) {
  source.allLines ??= { equivs: source.equivs, relations: source.relations };
  const { Coreference, SameWork } = state.view?.names ?? {};
  // A relation with a note or an attribute is drawn all the same, since brat would miss it otherwise.
  const annotated = new Set([...source.comments.map(([id]) => id), ...source.attributes.map(([, , id]) => id)]);
  const isOurs = (members) => members.flat(2).some((id) => state.chainOf.has(id));
  const isHidden = ([id, type, ...members]) =>
    !preference('lines') && (type === Coreference || type === SameWork) && !annotated.has(id) && isOurs(members);
  for (const [kind, lines] of Object.entries(source.allLines)) source[kind] = lines.filter((line) => !isHidden(line));
}

// brat measures its labels after this, so it makes room for the numbers itself.
function labelChains(data) {
  const svg = $('#svg').svg('get');
  for (const [id, chain] of state.chainOf) {
    const isMention = state.spans.get(id).type === 'Mention';
    for (const fragment of data.spans[id]?.fragments ?? []) {
      const { labelText, glyphedLabelText } = fragment;
      const name = isMention ? `#${chain.number}` : `${labelText} #${chain.number}`;
      const label = glyphedLabelText.replace(labelText, () => name);
      fragment.glyphedLabelText = label;
      data.spanAnnTexts[label] ??= svg.createText().string(label);
    }
  }
}

function colourChains() {
  if (!state.chains.length) return;
  // brat keeps no link from a span to the shade behind its words, only the shade's position.
  const key = (x, y, width) => `${x} ${y} ${width}`;
  const shades = new Map();
  for (const rect of document.querySelectorAll('#svg g.highlight > rect')) {
    shades.set(key(...['x', 'y', 'width'].map((name) => rect.getAttribute(name))), rect);
  }
  for (const [id, chain] of state.chainOf) {
    for (const { rect, group, highlightPos: at } of fragmentsOf(id)) {
      rect.setAttribute('fill', chain.fill);
      rect.setAttribute('stroke', chain.line);
      group.querySelector('path.curly')?.setAttribute('stroke', chain.line);
      shades.get(key(at.x, at.y, at.w))?.setAttribute('fill', chain.tint);
    }
  }
  for (const arc of document.querySelectorAll('#svg g[data-from]')) {
    const [chain, other] = ['data-from', 'data-to'].map((end) => state.chainOf.get(arc.getAttribute(end)));
    if (chain && chain === other) for (const path of arc.querySelectorAll('path')) path.style.stroke = chain.line;
  }
}

function showCurrent() {
  outline('assist-current', state.current && !state.selection ? [state.current] : []);
  showOffer();
}

// Underlines the start of each place where the current span could be repeated, as far as its line goes.
function showOffer() {
  for (const node of document.querySelectorAll('#svg .assist-offered')) node.remove();
  const layout = currentLayout();
  if (!layout || !state.offer || state.offer.span !== state.current) return;
  const [svg, layer] = [$('#svg').svg('get'), document.querySelector('#svg g.highlight')];
  for (const [start, end] of state.offer.places) {
    const { y, chunks } = layout.rows[layout.rowOf(start)];
    const last = Math.min(end, chunks.at(-1).to);
    const [from, to] = [layout.xOf(start), layout.xOf(last, layout.chunkOf(last - 1))];
    if (start >= chunks[0].from && start < last) svg.line(layer, from, y + 8, to, y + 8, { class: 'assist-offered' });
  }
}

// Marks the labels of these spans, and frames their words, in place of those that had the class before.
function outline(name, ids) {
  const layer = document.querySelector('#svg g.highlight');
  if (!layer) return;
  for (const node of document.querySelectorAll(`#svg .${name}-words`)) node.remove();
  for (const node of document.querySelectorAll(`#svg .${name}`)) node.classList.remove(name);
  const svg = $('#svg').svg('get');
  for (const id of ids) {
    for (const { rect, highlightPos: at } of fragmentsOf(id)) {
      rect.classList.add(name);
      svg.rect(layer, at.x - 1, at.y, at.w + 2, at.h + 1, 3, 3, { class: `${name}-words`, fill: rect.getAttribute('fill') });
    }
  }
}

function scrollToCurrent() {
  const labels = fragmentsOf(state.current).map(({ rect }) => rect.getBoundingClientRect());
  if (!labels.length || state.selection) return;
  const [top, bottom] = [labels[0].top, labels.at(-1).bottom];
  const above = Math.max(MARGIN / 2, Math.min(innerHeight / 3, innerHeight - MARGIN - (bottom - top)));
  if (top < MARGIN / 2 || bottom > innerHeight - MARGIN) scrollBy(0, top - above);
}

// With brat's paging on, some are not drawn.
function fragmentsOf(id) {
  const ids = [id, ...(state.spans.get(id)?.events ?? [])];
  return ids.flatMap((each) => drawn?.spans[each]?.fragments ?? []).filter((fragment) => fragment.rect?.isConnected && fragment.highlightPos);
}
