import { EditedRecord, sectionOf, slotsKey, slotsOf } from '../base/edited-record.ts';
import { SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { encodedBytes } from '../base/size.ts';
import { type Fields, ownField, pathText, plainText, roomFor, seal } from '../base/value.ts';

/** One of an entity's three sections of state, which is an immutable object that a write replaces. */
export abstract class SectionAccess {
  abstract readonly name: string;
  abstract read(): Fields;
  abstract write(fields: Fields): void;

  /** Node's console looks behind a proxy, and then calls this on the proxy itself. */
  [Symbol.for('nodejs.util.inspect.custom')](): object {
    return Object.fromEntries(Object.entries(this));
  }
}

function assign(access: SectionAccess, key: string | symbol, value: unknown): true {
  if (typeof key === 'symbol' || key === '__proto__' || key !== plainText(key)) {
    throw new SeamlineError('BadValue', `${access.name} cannot have the field ${String(key).toWellFormed()}.`);
  }
  const section = access.read();
  const fields = slotsOf(section);
  const held = ownField(fields, key);
  if (held === value) return true;
  const next: Record<string, unknown> = { ...fields };
  const isEdited = value instanceof EditedRecord;
  const isPlain = typeof value === 'boolean' || (Number.isFinite(value) && value !== 0) || isEdited;
  if (value === undefined) delete next[key];
  else next[key] = isPlain ? value : seal(value, access.name + pathText([key]), roomFor(held));
  // A number in place of a number is the commonest write, and is not worth measuring.
  const isRecount = typeof held === 'number' && typeof value === 'number';
  const grows =
    value !== undefined && !isRecount && (held === undefined || encodedBytes(next[key]) > encodedBytes(held));
  if (grows && encodedBytes(next) > limits.valueBytes) {
    const message = `${access.name}${pathText([key])} takes ${access.name} past ${limits.valueBytes} bytes. Split it up.`;
    throw new SeamlineError('BadValue', message);
  }
  access.write(isEdited || fields !== section ? sectionOf(next) : Object.freeze(next));
  return true;
}

const traps: ProxyHandler<SectionAccess> = {
  get: (access, key) => (key === slotsKey ? slotsOf(access.read()) : access.read()[key as string]),
  set: assign,
  deleteProperty: (target, key) => assign(target, key, undefined),
  defineProperty: (target, key, { value }) => assign(target, key, value),
  has: (access, key) => key in access.read(),
  ownKeys: (access) => Object.keys(access.read()),
  getPrototypeOf: () => Object.prototype,
  getOwnPropertyDescriptor(access, key) {
    const fields = access.read();
    if (!Object.hasOwn(fields, key)) return undefined;
    return { value: fields[key as string], writable: true, enumerable: true, configurable: true };
  },
};

/** A Standard Schema does not list its fields, so assignments can only be caught by a proxy. */
export const sectionProxy = (access: SectionAccess): Record<string, unknown> =>
  new Proxy(access, traps) as unknown as Record<string, unknown>;
