/**
 * `{ ...base, ...more }`, for code that runs for every claim. In Node 20, a literal that begins with a
 * spread and then adds a field gets a hidden class of its own, which costs some 300 bytes and slows
 * down every read of it.
 */
export function merged<A extends object, B extends object>(base: A, more: B): Omit<A, keyof B> & B {
  return Object.assign({}, base, more);
}
