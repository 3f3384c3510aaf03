// The panel's card: the current span or the selection, and what can be done with it.

import { piecesIn } from './commands.js';
import { copyOf, paintBadge, part, setButton } from './parts.js';
import { isUnreviewed, spansTouching, state, wordsOf } from './state.js';
import { isOurs, markableTypes, marksDirectly, typeNamed } from './types.js';

const QUOTED = 110; // characters, and more than two lines hold
const FEW_TYPES = 6; // whose buttons fit with their names in full

const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function fillCard() {
  const span = state.spans.get(state.current);
  part('current').dataset.shows = state.selection ? 'selection' : span ? 'span' : 'nothing';
  part('current').dataset.family = state.selection ? '' : (span?.family ?? '');
  showTypes(span);
  if (state.selection) showSelection(state.selection);
  else if (span) showSpan(span);
}

function showSpan(span) {
  const chain = state.chainOf.get(span.id);
  const chained = chain?.members.length > 1;
  part('current-type').textContent = typeNamed(span.type).name + (chained ? ` in chain ${chain.number}` : '');
  part('current-odds').textContent = standing(span) + (span.likeIt ? `, and ${span.likeIt} like it` : '');
  quote(span.words);
  showFields(span.works);
  setButton('next-best', { enabled: span.otherEdges > 0 });
  setButton('take-out', { enabled: chained });
  setButton('reject-chain', { enabled: chained });
  setButton('split', { enabled: chained && chain.members[0] !== span.id });
  const offer = state.offer?.span === span.id ? state.offer : null;
  showMany(offer, span.likeIt ? `all ${span.likeIt + isUnreviewed(span)}` : null);
  showChains(state.chains.filter((other) => other !== chain && state.spans.get(other.members[0]).family === span.family));
}

function showSelection(selection) {
  const words = wordsOf(selection);
  const touched = spansTouching(selection);
  const inside = touched.filter((span) => isUnreviewed(span) && selection.start <= span.start && span.end <= selection.end);
  const { count, noun } = piecesIn(selection);
  part('current-type').textContent = 'Selection';
  part('current-odds').textContent = `${counted(words.split(/\s+/).length, 'word')}, ${counted(touched.length, 'span')}`;
  quote(words);
  const label = count > 1 ? `Join the ${count} ${noun} into one` : 'Give these edges to the span there';
  setButton('take-edges', { label, enabled: touched.length > 0 });
  showMany(null, inside.length ? `${inside.length} in it` : null);
  showChains(state.chains);
}

// A button for each type that the selection, or the current span of the team's own, can be given.
function showTypes(span) {
  const { selection } = state;
  const own = markableTypes().filter(({ type }) => !isOurs(type));
  const offered = selection ? [...own, ...markableTypes().filter(({ type }) => isOurs(type))] : own;
  part('current').classList.toggle('with-own-types', own.length > 0);
  part('current').classList.toggle('with-many-types', own.length > FEW_TYPES);
  part('current').style.setProperty('--rows', Math.ceil(own.length / 3));
  part('types').replaceChildren(
    ...offered.map((each) => {
      const button = copyOf('type');
      const direct = selection ? marksDirectly(each) : !state.boundKeys.has(each.key);
      button.dataset.type = each.type;
      button.ariaPressed = !selection && span?.type === each.type;
      button.title = button.children[0].textContent = each.name;
      button.children[1].textContent = each.key ? `${direct ? '' : 'F '}${each.key}` : '';
      if (!isOurs(each.type)) button.style.borderLeft = `5px solid ${each.bgColor}`;
      return button;
    }),
  );
}

// One line of values. Its tooltip names each field.
function showFields(works) {
  const values = works.map((fields) => fields.map(([, value]) => value).join(' · '));
  const named = works.flat().map(([name, value]) => `${name.replace('_', ' ')}: ${value}`);
  const count = works.length > 1 ? `${works.length} patents: ` : '';
  Object.assign(part('current-fields'), { textContent: count + values.join(', '), title: named.join('\n') });
}

// One row holds either the offer to repeat, or the verdicts on several suggestions.
function showMany(offer, suggestions) {
  const count = offer?.places.length;
  const label = offer?.corrects ? `Correct ${count} more like it` : `Mark ${counted(count, 'other occurrence')}`;
  setButton('repeat', { label, shown: Boolean(offer) });
  for (const command of ['accept-all', 'reject-all']) setButton(command, { label: suggestions, shown: !offer && Boolean(suggestions) });
}

// Both ends stay in sight, since the edges are what is being judged.
function quote(words) {
  const box = part('current-words');
  const characters = [...words.replace(/\s+/g, ' ')];
  box.title = words;
  for (let room = QUOTED; room > 0; room -= 6) {
    const ends = [characters.slice(0, room / 2), characters.slice(-room / 2)];
    box.textContent = characters.length <= room ? characters.join('') : ends.map((end) => end.join('')).join(' … ');
    if (box.scrollHeight <= box.clientHeight + 2) return;
  }
}

function standing(span) {
  if (!isUnreviewed(span)) return 'Reviewed';
  return span.probability === null ? span.confidence : `${span.confidence} · ${Math.round(100 * span.probability)}%`;
}

function showChains(chains) {
  part('chains').replaceChildren(...[...chains].sort((one, other) => one.number - other.number).map(chipFor));
}

function chipFor(chain) {
  const chip = copyOf('chip');
  const first = state.spans.get(chain.members[0]);
  Object.assign(chip.dataset, { chain: chain.number, first: first.id });
  paintBadge(chip, first);
  chip.title = `${first.words}\nClick to move the span to this chain, Shift-click to merge the chains`;
  return chip;
}
