// Where brat has drawn each character, and so which is nearest to the pointer.
//
// It is worked out from brat's own model of the drawing. The browser's selection cannot serve: just off a line of
// SVG text it jumps to the start of the document, and it knows nothing of the drawing that was there a moment ago.

import { on, state } from './state.js';

const MIDDLE = 4; // pixels from a line's base to the middle of its letters
const REACH = 6; // pixels from the middle of a line within which the pointer is on its letters
const DRIFT = 9; // pixels by which the line where a drag began counts as nearer, since hands drift off a line

const ruler = document.createElement('canvas').getContext('2d');
let model = null;
let current = null;
let previous = null; // the layout that the latest drawing replaced, and until when it was on screen

export function startLayout() {
  on('loaded', () => {
    const layout = currentLayout();
    previous = layout && { layout, toDrawing: toDrawing(), until: Infinity };
  });
  dispatcher.on('dataReady', (data) => (model = data));
  on('drawn', () => {
    current = state.view && model?.sizes ? new Layout(model, state.characters) : null;
    const replaced = previous;
    if (replaced?.until === Infinity) setTimeout(() => (replaced.until = performance.now()));
  });
}

export const currentLayout = () => (document.querySelector('#svg g.text') ? current : null);

// Whether the event happened before the present drawing could be seen. Drawing holds events back.
export const predatesDrawing = (event) => event.timeStamp < (previous?.until ?? 0);

// A function from a pointer event to the nearest offset, in the drawing that was on screen at `press`.
export function locatorAt(press) {
  const outdated = predatesDrawing(press);
  const layout = outdated ? previous.layout : currentLayout();
  if (!layout || layout.characters !== state.characters) return null;
  const [matrix, left, top] = [outdated ? previous.toDrawing : toDrawing(), scrollX, scrollY];
  const inDrawing = ({ clientX, clientY }) => new DOMPoint(clientX + scrollX - left, clientY + scrollY - top).matrixTransform(matrix);
  const first = layout.rowNearest(inDrawing(press).y);
  return (event) => {
    const { x, y } = inDrawing(event);
    return layout.offsetAt(layout.rowNearest(y, first), x);
  };
}

// SVG draws a run of spaces as one.
export function widthOf(words) {
  return ruler.measureText(words.replace(/[ \t\r\n]+/g, ' ')).width;
}

export function takeFont() {
  const svg = $('#svg').svg('get');
  const sample = svg.text(svg.root(), 0, 0, '');
  const { fontSize, fontFamily } = getComputedStyle(sample);
  ruler.font = `${fontSize} ${fontFamily}`;
  sample.remove();
}

function toDrawing() {
  return DOMMatrix.fromMatrix(document.querySelector('#svg g.text').getScreenCTM().inverse());
}

class Layout {
  constructor({ chunks, sizes }, characters) {
    this.characters = characters;
    this.direction = document.querySelector('#svg svg').getAttribute('direction') === 'rtl' ? -1 : 1;
    const rows = new Map();
    // With brat's paging on, some are not drawn.
    for (const { from, to, index, text, textX, row } of chunks.filter((chunk) => chunk.row && !chunk.outOfPage)) {
      if (!rows.has(row)) rows.set(row, { y: row.textY - MIDDLE, chunks: [] });
      rows.get(row).chunks.push({ from, to, index, characters: [...String(text)], x: textX, width: sizes.texts.widths[text] });
    }
    this.rows = [...rows.values()];
  }

  rowNearest(y, favoured) {
    const touched = this.rows.findIndex((row) => Math.abs(row.y - y) <= REACH);
    if (touched >= 0) return touched;
    return this.rows.indexOf(least(this.rows, (row, index) => Math.abs(row.y - y) - (index === favoured ? DRIFT : 0)));
  }

  rowOf(offset) {
    return Math.max(0, this.rows.findLastIndex((row) => row.chunks[0].from <= offset));
  }

  chunkOf(offset) {
    const { chunks } = this.rows[this.rowOf(offset)];
    return chunks.findLast((chunk) => chunk.from <= offset) ?? chunks[0];
  }

  xOf(offset, chunk = this.chunkOf(offset)) {
    const widthUpTo = (end) => widthOf(chunk.characters.slice(0, Math.max(0, end - chunk.from)).join(''));
    return chunk.x + (this.direction * chunk.width * widthUpTo(offset)) / (widthUpTo(chunk.to) || 1);
  }

  // The gap between two characters of a row that is nearest to `x`.
  offsetAt(row, x) {
    const distance = (chunk) => Math.abs(x - chunk.x - (this.direction * chunk.width) / 2) - chunk.width / 2;
    const chunk = least(this.rows[row].chunks, distance);
    const gaps = Array.from({ length: chunk.to - chunk.from + 1 }, (_, count) => chunk.from + count);
    return least(gaps, (offset) => Math.abs(this.xOf(offset, chunk) - x));
  }
}

function least(things, measure) {
  const measures = things.map(measure);
  return things[measures.indexOf(measures.reduce((one, other) => Math.min(one, other), Infinity))];
}
