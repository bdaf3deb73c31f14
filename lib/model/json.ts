import { limits } from "./limits.ts";

/**
 * Whether JSON text holds too many values to parse. `{},` is three bytes as text and over sixty once parsed, so a limit
 * on bytes alone does not bound memory.
 */
export function hasTooManyValues(text: string): boolean {
  if (text.length <= limits.jsonValues) return false;
  let [values, isInString] = [0, false];
  for (let index = 0; index < text.length && values <= limits.jsonValues; index++) {
    const character = text[index];
    if (character === '"') isInString = !isInString;
    else if (character === "\\") index++;
    else if (!isInString && (character === "," || character === "[" || character === "{")) values++;
  }
  return values > limits.jsonValues;
}

/** Undefined when no field is set, so that an edit can tell. */
export function given<T extends object>(fields: T): T | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as T) : undefined;
}
