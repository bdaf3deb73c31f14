const MAX_TEXTS = 50_000;
const texts = new Map<string, string>();

/** One copy of a text that many cached things hold, such as a group's id. Copies cost memory, and time to compare. */
export function sharedText(text: string): string {
  const known = texts.get(text);
  if (known !== undefined) return known;
  if (texts.size === MAX_TEXTS) texts.clear();
  texts.set(text, text);
  return text;
}
