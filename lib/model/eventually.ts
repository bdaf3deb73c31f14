/** What the busiest requests need is mostly in memory, where a promise would cost more than the work. */
export type Eventually<T> = T | Promise<T>;

/** Like `then`, but at once when the value is at hand. */
export const andThen = <T, R>(value: Eventually<T>, next: (value: T) => Eventually<R>): Eventually<R> =>
  value instanceof Promise ? value.then(next) : next(value);

/** Like `Promise.all`, but at once when every value is at hand. */
export function allOf<const T extends readonly unknown[]>(values: T): Eventually<Settled<T>> {
  return values.some((value) => value instanceof Promise) ? Promise.all(values) : (values as unknown as Settled<T>);
}

type Settled<T> = { -readonly [Index in keyof T]: Awaited<T[Index]> };
