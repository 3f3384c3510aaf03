// Offsets count code points, but the client of brat 1.3 slices text in UTF-16 code units. After a character outside
// the Basic Multilingual Plane it would draw every span on other words, and send wrong offsets.

const ASTRAL = /[\u{10000}-\u{10FFFF}]/gu;
const REPLACEMENT_CHARACTER = '\uFFFD';

// Returns the document's true text. A client that needs it gets one code unit for each character in `source.text`.
export function prepareText(source) {
  source.trueText ??= String(source.text);
  if (!Util.unicodeString) source.text = source.trueText.replace(ASTRAL, getSubstitute);
  return source.trueText;
}

// A mathematical letter has a plain equivalent, as 𝛼 has α.
function getSubstitute(character) {
  const plain = character.normalize('NFKC');
  return plain.length === 1 ? plain : REPLACEMENT_CHARACTER;
}
