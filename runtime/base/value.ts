import { quote, SeamlineError } from './error.ts';
import { limits } from './limits.ts';
import { encodedBytes, headerBytes, scalarBytes } from './size.ts';

export type Fields = Readonly<Record<string, unknown>>;

export const noFields: Fields = Object.freeze({});

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A key can be any text, and `constructor` or `valueOf` must not find what every object inherits. */
export const ownField = (fields: Fields, key: string): unknown =>
  Object.hasOwn(fields, key) ? fields[key] : undefined;

class Misfit extends Error {
  readonly path: (string | number)[] = [];
}

export const pathText = (path: readonly PropertyKey[]): string =>
  path.map((key) => (typeof key === 'string' && /^\w+$/.test(key) ? `.${key}` : `[${quote(key)}]`)).join('');

interface Budget {
  bytes: number;
  readonly maxBytes: number;
  readonly maxDepth: number;
}

/**
 * A deeply frozen equal of `value` that reads back the same from a journal or the wire, where it takes at most
 * `maxBytes`. Parts that are sealed already are shared, which is what lets `diff` skip them.
 */
export const seal = <T>(value: T, what: string, maxBytes: number = limits.valueBytes): T =>
  sealWithin(value, what, { bytes: 0, maxBytes, maxDepth: limits.valueDepth });

/**
 * Seals what was made from stored data, which must load whatever limits it was written under. A field's depth is
 * counted from the field, so there is room for its section, and for the sections of an entity together.
 */
export const sealStored = <T>(value: T, what: string): T =>
  sealWithin(value, what, { bytes: 0, maxBytes: Infinity, maxDepth: limits.valueDepth + 2 });

function sealWithin<T>(value: T, what: string, budget: Budget): T {
  try {
    return sealPart(value, 0, budget) as T;
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    throw new SeamlineError('BadValue', `${what}${pathText(error.path.slice(0, 8))} ${error.message}`);
  }
}

function spend(budget: Budget, bytes: number): void {
  budget.bytes += bytes;
  if (budget.bytes > budget.maxBytes) throw new Misfit(`takes the value past ${limits.valueBytes} bytes. Split it up.`);
}

/** Text as any decoder gives it back: UTF-8 has no lone surrogates, and a leading byte order mark is dropped. */
export const plainText = (text: string): string =>
  (text[0] === '\uFEFF' ? text.replace(/^\uFEFF+/, '') : text).toWellFormed();

function sealScalar(value: unknown, budget: Budget): unknown {
  spend(budget, scalarBytes(value));
  return value;
}

function sealPart(value: unknown, depth: number, budget: Budget): unknown {
  if (value === null || value === undefined || typeof value === 'boolean') return sealScalar(value, budget);
  if (typeof value === 'string') return sealScalar(plainText(value), budget);
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) throw new Misfit(`is ${value}, and numbers must be finite.`);
    return sealScalar(value + 0, budget);
  }
  const isList = Array.isArray(value);
  const prototype: unknown = typeof value === 'object' ? Object.getPrototypeOf(value) : undefined;
  if (!isList && prototype !== Object.prototype && prototype !== null) {
    const type = typeof value === 'object' ? (value.constructor?.name ?? 'class instance') : typeof value;
    throw new Misfit(`is a ${type}. Use plain objects, arrays, strings, numbers, booleans and null.`);
  }
  if (depth >= budget.maxDepth) throw new Misfit(`is nested over ${limits.valueDepth} deep, or refers to itself.`);

  const source = value as Record<string | number, unknown>;
  const copy = (isList ? [] : {}) as Record<string | number, unknown>;
  let reusable = Object.isFrozen(value) && prototype === (isList ? Array.prototype : Object.prototype);
  let count = 0;
  for (const key of isList ? value.keys() : Object.keys(source)) {
    try {
      const given = source[key];
      // An object loses such a field, and a hole in a list is filled.
      if (given === undefined) reusable &&= isList && key in source;
      if (typeof key === 'string') {
        if (key === '__proto__' || key !== plainText(key)) throw new Misfit('cannot be stored under that key.');
        if (given === undefined) continue;
        spend(budget, scalarBytes(key));
      }
      const part = sealPart(given, depth + 1, budget);
      if (!Object.is(part, given)) reusable = false;
      copy[key] = part;
      count++;
    } catch (error) {
      if (error instanceof Misfit) error.path.unshift(key);
      throw error;
    }
  }
  spend(budget, headerBytes(count));
  return reusable ? value : Object.freeze(copy);
}

/** Freezes, in place, a value that our own decoders made. */
export function freeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value)) {
    for (const key in value) freeze(value[key]);
    Object.freeze(value);
  }
  return value;
}

export const badValue = (what: string, expected: string, value: unknown): SeamlineError =>
  new SeamlineError('BadValue', `${what} must be ${expected}, but it is ${quote(value)}.`);

/** Checks text that names something: a container, a scope, a party, an identity or a key. */
export function checkName(value: unknown, what: string): string {
  if (typeof value === 'string' && value !== '' && value.length <= limits.nameLength && value.isWellFormed()) {
    return value;
  }
  throw badValue(what, `text of 1 to ${limits.nameLength} characters`, value);
}

export function checkNumber(value: unknown, what: string, min: number, max: number, whole = false): number {
  if (typeof value === 'number' && value >= min && value <= max && (!whole || Number.isInteger(value))) return value;
  throw badValue(what, `a ${whole ? 'whole ' : ''}number from ${min} to ${max}`, value);
}

/** Checks that `value` is an object with no keys but `known`, since a misspelt option would otherwise do nothing. */
export function checkFields(value: unknown, what: string, known?: readonly string[]): Fields {
  if (!isFields(value)) throw badValue(what, known ? `an object { ${known.join(', ')} }` : 'an object', value);
  const unknownKey = known && Object.keys(value).find((key) => !known.includes(key));
  if (unknownKey === undefined) return value;
  throw new SeamlineError('BadValue', `${what} has no field ${quote(unknownKey)}. It takes ${known?.join(', ')}.`);
}

export function checkList(value: unknown, what: string, maxLength: number): readonly unknown[] {
  if (!Array.isArray(value)) throw badValue(what, 'an array', value);
  if (value.length <= maxLength) return value;
  throw new SeamlineError('LimitReached', `${what} has ${value.length} items, and the limit is ${maxLength}.`);
}

export function checkFlag(value: unknown, where: string, fallback = false): boolean {
  if (value === undefined || typeof value === 'boolean') return value ?? fallback;
  throw badValue(where, 'true or false', value);
}

/** The most bytes that may take the place of `held`. What was stored above the limit can change, but not grow. */
export const roomFor = (held: unknown): number => Math.max(limits.valueBytes, encodedBytes(held));
