// How text becomes words, for the index and for queries.

const MAX_WORD_LENGTH = 40;
const ASCII = /^[ -~\n\r\t]*$/;
const TOO_LONG = new RegExp(`[A-Za-z0-9]{${MAX_WORD_LENGTH + 1}}`);
// Latin, Greek, Cyrillic, Hebrew and Arabic accents. In other scripts a mark is part of the spelling.
const ACCENTS = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u05c1\u05c2]|[\u064b-\u065f]|[\ufe00-\ufe0f]/g;
/** Letters that Unicode does not take apart. */
const PLAIN_LETTERS: Readonly<Record<string, string>> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  ς: "σ",
};
const UNSPACED =
  /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u;
const SEAMS = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})/gu;

/** Without case or accents. */
export function fold(text: string): string {
  if (ASCII.test(text)) return text.toLowerCase();
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(ACCENTS, "")
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .normalize("NFC");
}

/** Scripts without spaces are cut into overlapping pairs, so that a word is found anywhere in a run. */
function pairsOf(run: string, withLastAlone: boolean): string[] {
  const letters = [...run];
  const pairs = letters.map((letter, index) => letter + (letters[index + 1] ?? ""));
  return withLastAlone || pairs.length === 1 ? pairs : pairs.slice(0, -1);
}

function split(text: string, forIndex: boolean): string[] {
  return (fold(text).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])
    .flatMap((run) =>
      run.split(UNSPACED).flatMap((part, index) => (index % 2 === 1 ? pairsOf(part, forIndex) : part || [])),
    )
    .map((word) => word.slice(0, MAX_WORD_LENGTH));
}

export const queryWords = (text: string): string[] => [...new Set(split(text, false))];

/** `customerId2` gives itself, and also `customer`, `id` and `2`. A word may come more than once. */
export function wordsOf(text: string): string[] {
  // Every new table's text passes through here, and Unicode's classes are several times slower.
  if (ASCII.test(text) && !TOO_LONG.test(text)) {
    const words: string[] = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
    const parts = text.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g) ?? [];
    if (parts.length > words.length) for (const part of parts) words.push(part.toLowerCase());
    return words;
  }
  const words = split(text, true);
  const parted = text.replace(SEAMS, " ");
  return parted === text ? words : [...words, ...split(parted, true)];
}
