// Checks a change to state by what changed, where the schema allows that. A Standard Schema can only judge a whole
// value, but Zod publishes how its schemas are made up, so for those the parts can be judged alone.

import { EditedRecord, type KeyChange, slotsOf, valueOf } from '../base/edited-record.ts';
import { type Fields, isFields, ownField } from '../base/value.ts';
import { isKeptBy, type Schema } from './validate.ts';

interface ZodDefinition {
  readonly type: string;
  readonly checks?: readonly unknown[];
  readonly innerType: Schema;
  readonly shape: Readonly<Record<string, Schema>>;
  readonly keyType: Schema;
  readonly valueType: Schema;
}

/** Whether an object that fitted still does after this change to one of its keys. False may only mean unsure. */
type KeyCheck = (key: string, before: unknown, after: unknown) => boolean;

const zodOf = (schema: Schema): { def: ZodDefinition; values?: unknown } | undefined =>
  (schema as { _zod?: { def: ZodDefinition } })._zod;

/** These pass an object on to their inner schema as it is. */
const wrappers = new Set(['default', 'prefault', 'optional', 'nullable', 'nonoptional']);

/** Null unless the schema judges each key of an object without regard to the others. */
function makeKeyCheck(schema: Schema): KeyCheck | null {
  const definition = zodOf(schema)?.def;
  if (!definition || definition.checks?.length) return null;
  const { type, innerType, shape, keyType, valueType } = definition;
  if (wrappers.has(type)) return makeKeyCheck(innerType);
  if (type === 'object') {
    const fields = new Map(Object.entries(shape));
    return (key, before, after) => after !== undefined && fields.has(key) && stillFits(fields.get(key)!, before, after);
  }
  // A record whose keys are listed must have them all.
  if (type !== 'record' || zodOf(keyType)?.values) return null;
  return (key, before, after) =>
    after === undefined || ((before !== undefined || isKeptBy(keyType, key)) && stillFits(valueType, before, after));
}

const keyChecks = new WeakMap<Schema, KeyCheck | null>();

function keyCheckOf(schema: Schema): KeyCheck | null {
  let check = keyChecks.get(schema);
  if (check === undefined) keyChecks.set(schema, (check = makeKeyCheck(schema)));
  return check;
}

function keysStillFit(check: KeyCheck, before: Fields, after: Fields): boolean {
  for (const key in after) {
    const old = ownField(before, key);
    if (old !== after[key] && !check(key, old, after[key])) return false;
  }
  for (const key in before) if (!Object.hasOwn(after, key) && !check(key, before[key], undefined)) return false;
  return true;
}

function stillFits(schema: Schema, before: unknown, after: unknown): boolean {
  const check = isFields(before) && isFields(after) && keyCheckOf(schema);
  if (!check) return isKeptBy(schema, valueOf(after));
  const changes: KeyChange[] | undefined = after instanceof EditedRecord ? after.changesSince(before) : undefined;
  if (changes) return changes.every(([key, value]) => check(key, undefined, value));
  return keysStillFit(check, valueOf(before) as Fields, valueOf(after) as Fields);
}

/** Whether a section that fitted its schema still does, as it is. False may only mean unsure. */
export function changeFits(schema: Schema | undefined, before: Fields, after: Fields): boolean {
  const check = schema && keyCheckOf(schema);
  return Boolean(check) && keysStillFit(check!, slotsOf(before), slotsOf(after));
}
