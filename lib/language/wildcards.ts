/** Whether the text matches a pattern whose only special character, `wildcard`, stands for any text. Linear in time. */
export function matchesWildcards(text: string, pattern: string, wildcard: string): boolean {
  const [prefix = "", ...pieces] = pattern.split(wildcard);
  const suffix = pieces.pop();
  if (suffix === undefined) return text === pattern;
  let position = prefix.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.startsWith(prefix) && text.endsWith(suffix) && position <= text.length - suffix.length;
}
