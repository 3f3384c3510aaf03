// brat never breaks a line inside a span, so a long citation would run off the page. It is drawn in pieces instead.

import { takeFont, widthOf } from './layout.js';
import { on, state, wordsOf } from './state.js';

const BESIDE = 90; // pixels, for the line's number and the signs that cling to a span
let cuts = new Map(); // from the start to the end of each run of spaces at which the drawing is cut

export function startWrapping() {
  on('loaded', (source) => {
    takeFont();
    source.wholeEntities ??= source.entities;
    cuts = new Map(overlappingRuns(source.wholeEntities.flatMap(([, , fragments]) => fragments)).flatMap(cutsIn));
    source.entities = source.wholeEntities.map(([id, type, fragments]) => [id, type, fragments.flatMap(inPieces)]);
  });
  let timer = null;
  let width = innerWidth;
  addEventListener('resize', () => {
    clearTimeout(timer);
    if (innerWidth !== width) timer = setTimeout(() => state.view && dispatcher.post('resetData'), 200);
    width = innerWidth;
  });
}

// The fragments that brat's dialog sends for a span, as they are in the file.
export function withoutCuts(pieces) {
  const fragments = [];
  for (const [start, end] of pieces.sort(([one], [other]) => one - other)) {
    if (cuts.get(fragments.at(-1)?.[1]) === start) fragments.at(-1)[1] = end;
    else fragments.push([start, end]);
  }
  return fragments;
}

function overlappingRuns(fragments) {
  const runs = [];
  for (const [start, end] of fragments.sort(([one], [other]) => one - other)) {
    if (start < runs.at(-1)?.end) runs.at(-1).end = Math.max(end, runs.at(-1).end);
    else runs.push({ start, end });
  }
  return runs;
}

function cutsIn(run) {
  const room = $('#svg').width() - BESIDE;
  const words = wordsOf(run);
  if (widthOf(words) <= room) return [];
  const found = [];
  let [offset, used] = [run.start, 0];
  for (const [piece, spaces, word] of words.matchAll(/(\s*)(\S+)/gu)) {
    used += widthOf(piece);
    if (used > room && spaces) {
      found.push([offset, offset + spaces.length]);
      used = widthOf(word);
    }
    offset += [...piece].length;
  }
  return found;
}

function inPieces([start, end]) {
  const edges = [...cuts].filter(([from, to]) => start < from && to < end).flat();
  const all = [start, ...edges, end];
  return all.flatMap((edge, index) => (index % 2 ? [] : [[edge, all[index + 1]]]));
}
