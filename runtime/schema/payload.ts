// Payloads outlive the code that checked them: in timers, queues, outboxes and tasks.

import { attempt, messageOf, quote, SeamlineError } from '../base/error.ts';
import { checkFields, checkName, freeze, isFields, noFields, ownField, pathText, sealStored } from '../base/value.ts';
import type { GameModel, KindModel } from './model.ts';
import { conform, parse, parseStored, type Schema } from './validate.ts';

export interface Checked {
  /** What its schema gave, and its handler gets. */
  readonly payload?: unknown;
  /**
   * What the schema was given, since one that transforms cannot check its own result; true if that is the payload.
   * Journal formats 1 and 2 do not have it.
   */
  readonly given?: true | readonly [unknown];
}

export interface Named extends Checked {
  readonly name: string;
}

const nothing: Checked = { payload: undefined, given: undefined };

const isNested = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!isNested(a) || !isNested(b) || Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isEqual(a[key], ownField(b, key)));
}

export function checkPayload(schema: Schema | undefined, value: unknown, name: string): Checked {
  if (!schema && value === undefined) return nothing;
  const what = `${name}'s payload`;
  const payload = parse(schema, value, what);
  return { payload, given: !schema || isEqual(value, payload) ? true : [sealStored(value, what)] };
}

/** `stored`, with the fields that only `parsed` has. */
function withDefaults(stored: unknown, parsed: unknown, path: string, mayConvert: boolean): unknown {
  if (stored === undefined) return parsed;
  if (Array.isArray(stored) && Array.isArray(parsed) && stored.length === parsed.length)
    return stored.map((item, index) => withDefaults(item, parsed[index], `${path}[${index}]`, mayConvert));
  if (isFields(stored) && isFields(parsed)) {
    const fill = (key: string): unknown =>
      withDefaults(stored[key], ownField(parsed, key), path + pathText([key]), mayConvert);
    return { ...parsed, ...Object.fromEntries(Object.keys(stored).map((key) => [key, fill(key)])) };
  }
  if (typeof stored === typeof parsed && Array.isArray(stored) === Array.isArray(parsed)) return stored;
  if (mayConvert && parsed !== undefined) return parsed;
  const fate = parsed === undefined ? 'is not in the schema' : `would be changed by the schema to ${quote(parsed)}`;
  throw new SeamlineError('BadValue', `${path}, which is ${quote(stored)}, ${fate}`);
}

/** Checks a stored payload against today's schema, which may add defaults, but not drop from it or alter it. */
export function refit<T extends Named>(schema: Schema | undefined, item: T): T {
  const { name, payload, given } = item;
  if (!schema && payload === undefined) return item;
  const what = `${name}'s payload`;
  const fill = (input: unknown): unknown =>
    sealStored(withDefaults(payload, parseStored(schema, input, what), what, false), what);
  let fitted: unknown;
  if (!schema) fitted = parse(schema, payload, what);
  else if (payload === undefined) fitted = parse(schema, typeof given === 'object' ? given[0] : undefined, what);
  else if (given === true) fitted = conform(schema, payload, what);
  else if (given) fitted = attempt(() => fill(given[0])).value ?? conform(schema, payload, what);
  // With no record of what was given, a misfit cannot be told from the result of a transform.
  else fitted = attempt(() => fill(payload)).value ?? payload;
  if (isEqual(fitted, payload)) return item;
  return { ...item, payload: fitted, given: given === true ? [payload] : given };
}

/** What a migration is shown of timers, messages or tasks. */
export const shown = (items: readonly Named[]): readonly Named[] =>
  freeze(items.map(({ name, payload }) => ({ name, payload })));

/** Takes in the list that a migration returned in place of `shown(items)`. */
export function migrated<T extends Named>(items: readonly T[], result: unknown, what: string): readonly T[] {
  if (result === undefined) return items;
  if (!Array.isArray(result) || result.length !== items.length)
    throw new SeamlineError('BadValue', `${what} must be a list of ${items.length}, one for each that it was given`);
  return items.map((item, index) => {
    const entry = checkFields(result[index], `${what}[${index}]`, ['name', 'payload']);
    const name = checkName(entry.name, `${what}[${index}].name`);
    if (isEqual(entry.payload, item.payload)) return { ...item, name };
    const payload = sealStored(entry.payload, `${what}[${index}].payload`);
    return { ...item, name, payload, given: [payload], isMigrated: true };
  });
}

/** `refit`, for what may have come from `migrated`. That may be in the form that the schema takes, or that it gives. */
export function refitMigrated<T extends Named>(schema: Schema | undefined, item: T): T {
  if (!('isMigrated' in item)) return refit(schema, item);
  const { isMigrated: _, ...rest } = item;
  const what = `${item.name}'s payload`;
  const payload = sealStored(withDefaults(item.payload, parseStored(schema, item.payload, what), what, true), what);
  return { ...rest, payload } as unknown as T;
}

function migrateAlone(game: GameModel, kind: KindModel, version: number, list: List, item: Named): Named {
  const migrate = game.behaviours[kind.index].migrations?.[version];
  if (!migrate) throw new Error(`there is no migration to version ${version}`);
  let isRead = false;
  const stored = { state: noFields, ownerState: noFields, serverState: noFields, pending: [], tasks: [] };
  Object.defineProperty(stored, list, {
    // To spread what it was given is not to read this.
    enumerable: false,
    get() {
      isRead = true;
      return shown([item]);
    },
  });
  try {
    const what = `The result of migration ${version}`;
    return migrated([item], checkFields(migrate(stored), what)[list], `${what}: ${list}`)[0];
  } catch (error) {
    // A migration of state alone may well fail for want of state.
    if (isRead) throw error;
    return item;
  }
}

type List = 'pending' | 'tasks';

/** Brings a message or a task that is stored apart from its entity from `version` of the kind to today's. */
export function upgrade(game: GameModel, kind: KindModel, version: number, list: List, stored: Named): Named {
  let item: Named = { name: stored.name, payload: stored.payload, given: stored.given };
  try {
    if (version > kind.version) throw new Error(`it is for version ${version}, and this code has ${kind.version}`);
    for (let next = version + 1; next <= kind.version; next++) item = migrateAlone(game, kind, next, list, item);
    const call = (list === 'tasks' ? game.world.tasks : kind.messages).get(item.name);
    return call ? refitMigrated(call.payload, item) : { name: item.name, payload: item.payload, given: item.given };
  } catch (error) {
    const mend = `Give a new field a default, or raise ${kind.name}'s version and migrate its ${list}`;
    throw new SeamlineError('StoredData', `its stored payload no longer fits (${messageOf(error)}. ${mend})`);
  }
}
