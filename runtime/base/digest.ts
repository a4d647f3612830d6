/**
 * Tells values apart, in 14 hexadecimal digits. Numbers count to about a thousandth, since engines differ in the last
 * bit of a sine. It is quick enough for a world's geometry, and is no defence against anyone.
 */
export function digest(value: unknown): string {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  const mix = (word: number): void => {
    low = Math.imul(low ^ word, 0x85ebca6b);
    low ^= low >>> 15;
    high = Math.imul(high ^ low, 0xc2b2ae35);
    high ^= high >>> 13;
  };
  const add = (item: unknown): void => {
    // The offset keeps round numbers away from where the result changes.
    if (typeof item === 'number') return mix(Math.floor(item * 1024 + 0.381966));
    if (typeof item !== 'object' || item === null) {
      const text = typeof item === 'function' ? '()' : String(item);
      for (let at = 0; at < text.length; at++) mix(text.charCodeAt(at));
    } else {
      for (const each of Symbol.iterator in item ? (item as Iterable<unknown>) : sortedEntries(item)) add(each);
    }
    mix(-0x5bd1e995);
  };
  add(value);
  return [high, low].map((word) => (word >>> 4).toString(16).padStart(7, '0')).join('');
}

const sortedEntries = (fields: object): unknown[] =>
  Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
