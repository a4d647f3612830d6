import type { StandardSchemaV1 } from '@standard-schema/spec';
import { attempt, quote, SeamlineError } from '../base/error.ts';
import { isFields, ownField, pathText, seal, sealStored } from '../base/value.ts';

export type Schema = StandardSchemaV1;

export const isSchema = (value: unknown): value is Schema =>
  typeof (value as Partial<Schema> | undefined)?.['~standard']?.validate === 'function';

const keyOf = (part: PropertyKey | StandardSchemaV1.PathSegment): PropertyKey =>
  typeof part === 'object' ? part.key : part;

function validate(schema: Schema, value: unknown, what: string): unknown {
  const result = schema['~standard'].validate(value);
  if (result instanceof Promise) {
    result.catch(() => {});
    throw new SeamlineError(
      'BadValue',
      `The schema of ${what} is asynchronous or threw, and a tick cannot wait for it.`,
    );
  }
  if (!result.issues) return result.value;
  const issues = result.issues.slice(0, 4).map(({ path = [], message }) => {
    return `${what}${pathText(path.map(keyOf))}: ${message.slice(0, 200)}`;
  });
  throw new SeamlineError('BadValue', issues.join('; ') + (value === undefined ? fieldsNeeded(schema) : ''));
}

/** Any schema names the fields that it needs when it is given an empty object. */
function fieldsNeeded(schema: Schema): string {
  const result = attempt(() => schema['~standard'].validate({})).value as StandardSchemaV1.Result<unknown> | undefined;
  if (result instanceof Promise) result.catch(() => {});
  const names = new Set(result?.issues?.flatMap(({ path = [] }) => path.slice(0, 1).map(keyOf).map(String)));
  return names.size > 0 ? `. It needs { ${[...names].join(', ')} }.` : '';
}

/** Validates input, fills in its defaults and seals it. No schema means that no value is taken. */
export const parse = (schema: Schema | undefined, value: unknown, what: string): unknown =>
  parseWith(seal, schema, value, what);

/** For a payload that was accepted once and has waited in a journal, perhaps since before today's size limit. */
export const parseStored = (schema: Schema | undefined, value: unknown, what: string): unknown =>
  parseWith(sealStored, schema, value, what);

function parseWith(sealer: typeof sealStored, schema: Schema | undefined, value: unknown, what: string): unknown {
  if (schema) return sealer(validate(schema, sealer(value, what), what), what);
  if (value === undefined || value === null) return undefined;
  throw new SeamlineError('BadValue', `${what} is not declared, so it must be left out, but it is ${quote(value)}.`);
}

/**
 * Validates a value that is already state, which its schema may add defaults to, but not drop from or alter.
 * Writes and restores both pass through here, so whatever a game can write, it can load again.
 */
export function conform(schema: Schema | undefined, value: unknown, what: string): unknown {
  const parsed = schema ? validate(schema, value, what) : {};
  const kept = retain(value, parsed, what);
  return kept === value ? value : sealStored(kept, what);
}

/** Whether `conform` would give the value back as it is. */
export function isKeptBy(schema: Schema, value: unknown): boolean {
  try {
    return retain(value, validate(schema, value, ''), '') === value;
  } catch {
    return false;
  }
}

function retain(value: unknown, parsed: unknown, path: string): unknown {
  if (value === parsed) return value;
  const bothLists = Array.isArray(value) && Array.isArray(parsed) && value.length === parsed.length;
  if (!bothLists && !(isFields(value) && isFields(parsed))) {
    const fate = parsed === undefined ? 'is not in the schema' : `would be changed by the schema to ${quote(parsed)}`;
    throw new SeamlineError('BadValue', `${path}, which is ${quote(value)}, ${fate}`);
  }
  const before = value as Record<string, unknown>;
  const after = parsed as Record<string, unknown>;
  let same = true;
  for (const key in before) {
    if (before[key] === after[key]) continue;
    if (retain(before[key], ownField(after, key), path + pathText([key])) !== before[key]) same = false;
  }
  for (const key in after) if (after[key] !== undefined && !Object.hasOwn(before, key)) same = false;
  return same ? value : parsed;
}
