// The types that words can be marked as: ours and the team's own, each with its name, colours and key.

import { setDefault } from './preferences.js';
import { on, state } from './state.js';

const OURS = new Map([
  ['Citation', { name: 'Citation', key: 'C' }],
  ['PatentCitation', { name: 'Patent', key: 'P' }],
  ['Mention', { name: 'Mention', key: 'M' }],
]);
// With words selected these keep their meaning, unless the team has chosen one for a type.
const FOR_SELECTIONS = 'DFGIJKSTUY';
const SPARE = 'ABEHLNOQRVWXZCPM' + FOR_SELECTIONS;

let types = new Map();

export function startTypes(currentCollection) {
  const onlyChains = (known) => flattened(currentCollection().relation_types).every(({ type }) => known.includes(type));
  on('loaded', () => {
    const { entity_types: entities, event_types: events } = currentCollection();
    const configured = new Map(flattened([entities, events].flat()).map((each) => [each.type, each]));
    const { names = {}, entityTypes = [] } = state.view ?? {};
    types = new Map(
      // In the order of annotation.conf, so that a type which is added at its end takes no other's key.
      [...new Set([...OURS.keys(), ...entityTypes, ...Object.keys(names)])].map((type) => {
        const { name, bgColor, fgColor, hotkey } = configured.get(names[type]) ?? {};
        const markable = isOurs(type) ? configured.has(names[type]) || !entityTypes.length : entityTypes.includes(type);
        const key = markable && /^[a-z\d]$/i.test(hotkey ?? '') ? hotkey.toUpperCase() : null;
        return [type, { type, name: OURS.get(type)?.name ?? name ?? names[type], bgColor, fgColor, markable, key, chosen: Boolean(key) }];
      }),
    );
    giveKeys(entityTypes.length > 0);
    // Types that the panel does not mark need brat's dialog.
    const known = Object.values(names);
    const inUse = [...configured.values()].filter(({ unused }) => !unused);
    setDefault('quickDrag', inUse.every(({ type }) => known.includes(type)) && (entityTypes.length > 0 || onlyChains(known)));
  });
}

export const typeNamed = (type) => types.get(type);
export const isOurs = (type) => OURS.has(type);
export const markableTypes = () => [...types.values()].filter((each) => each.markable);
export const typeWithKey = (key) => markableTypes().find((each) => each.key === key);

// Whether a type's key acts by itself on selected words. It always does after F.
export const marksDirectly = ({ key, chosen }) => chosen || !FOR_SELECTIONS.includes(key);

// Where the team's shortcuts give a type no key, it gets its usual one, a letter of its name, or any that is free.
function giveKeys(hasOwnTypes) {
  for (const each of markableTypes()) if (isOurs(each.type) && !hasOwnTypes) each.key = null;
  for (const each of markableTypes().filter(({ key }) => !key)) {
    const letters = [...each.name.toUpperCase()].filter((letter) => /[A-Z]/.test(letter) && !FOR_SELECTIONS.includes(letter));
    each.key = [OURS.get(each.type)?.key, ...letters, ...SPARE].find((key) => key && !typeWithKey(key)) ?? null;
  }
}

// brat's lists of types are trees, with null for a dividing line.
function flattened(list) {
  return list.filter(Boolean).flatMap((each) => [each, ...flattened(each.children ?? [])]);
}
