// What can be known of a Standard Schema, in a form that can be sent, stored and compared.

import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import type { Schema } from './validate.ts';

export interface Field {
  /** JSON Schema's types, `any`, `nothing` if it may be left out, and exact values as JSON after `=`. */
  readonly types: string[];
  /** Such as `maximum` and `pattern`. `hint` is what a schema that does not describe itself says of a wrong value. */
  readonly limits: Record<string, unknown>;
}

/** By path: "" for the whole value, then such as ".bag", ".bag[]" and ".bag[].count". No default is in it, since one may be random. */
export type Outline = Record<string, Field>;

/** What a schema takes, or what it gives. */
export type Side = 'input' | 'output';

interface Json {
  readonly [keyword: string]: unknown;
  readonly $ref?: string;
  readonly type?: string | string[];
  readonly enum?: unknown[];
  readonly anyOf?: Json[];
  readonly oneOf?: Json[];
  readonly allOf?: Json[];
  readonly properties?: Record<string, Json>;
  readonly required?: string[];
  readonly prefixItems?: Json[];
  readonly items?: Json | boolean;
  readonly additionalProperties?: Json | boolean;
}

type Put = (path: string) => Field;

const maxDepth = 12;
const maxProbeDepth = 5;
const maxFields = 2000;

const limitName = /^(min|max|exclusive|pattern|format|multipleOf)/;

function readJsonSchema(root: Json, put: Put, hasRoom: () => boolean): void {
  const read = (node: Json, path: string, refs: readonly string[], depth: number): void => {
    const { types, limits } = put(path);
    const { $ref: ref, anyOf, oneOf, allOf, type, properties = {}, required = [], prefixItems = [] } = node;
    const branches = anyOf ?? oneOf ?? allOf;
    const values = node.const === undefined ? node.enum : [node.const];
    const below = (child: Json, step: string): void => read(child, path + step, refs, depth + 1);
    if (depth > maxDepth || !hasRoom() || refs.includes(ref!)) return void types.push('any');
    if (ref) {
      const target = ref.split('/').reduce((at: Json, key) => (key === '#' ? root : (at[key] as Json)), root);
      return read(target, path, [...refs, ref], depth);
    }
    for (const name in node) if (limitName.test(name)) limits[name] = node[name];
    if (branches) {
      for (const branch of branches) read(branch, path, refs, depth);
      // What only some of a union's objects have may be left out.
      const objects = allOf ? [] : branches.flatMap((branch) => branch.properties ?? []);
      for (const key of objects.flatMap(Object.keys))
        if (!objects.every((other) => key in other)) put(`${path}.${key}`).types.push('nothing');
      return;
    }
    types.push(...(values?.map((value) => `=${JSON.stringify(value)}`) ?? [type ?? 'any'].flat()));
    for (const [key, child] of Object.entries(properties)) {
      below(child, `.${key}`);
      if (!required.includes(key)) put(`${path}.${key}`).types.push('nothing');
    }
    prefixItems.forEach((child, index) => below(child, `[${index}]`));
    if (typeof node.items === 'object') below(node.items, '[]');
    if (typeof node.additionalProperties === 'object') below(node.additionalProperties, '[*]');
  };
  read(root, '', [], 0);
}

const samples = { nothing: undefined, null: null, boolean: true, integer: 1, number: 0.5, string: 'a', array: [] };

/** For a schema that only validates: it is given a sample of each type, and an object that notes which keys it reads. */
function probe(schema: Schema, side: Side, put: Put, hasRoom: () => boolean): void {
  const visit = (path: string, keys: readonly (string | 0)[]): void => {
    const { types, limits } = put(path);
    const takes = (value: unknown): boolean => {
      const whole = keys.reduceRight((inner, key) => (key === 0 ? [inner] : { [key]: inner }), value);
      try {
        const result = schema['~standard'].validate(whole);
        if (result instanceof Promise) {
          result.catch(() => {});
          return false;
        }
        const isHere = (at: readonly unknown[] = []): boolean =>
          at.length === keys.length && keys.every((key, index) => ((at[index] as Json)?.key ?? at[index]) === key);
        const issue = result.issues?.find((one) => isHere(one.path));
        limits.hint ??= issue && value === true ? issue.message : undefined;
        return !issue;
      } catch {
        return false;
      }
    };
    const asked = new Set<string>();
    const note = (_: object, key: string | symbol): undefined => {
      if (typeof key === 'string' && !(key in {}) && key !== 'then') asked.add(key);
    };
    const spy = new Proxy({}, { get: note, has: (target, key) => note(target, key) ?? false });
    const taken = Object.entries({ ...samples, object: spy }).filter(([, value]) => takes(value));
    if (taken.length > Object.keys(samples).length) return void types.push('any');
    types.push(...taken.map(([type]) => type).filter((type) => type !== 'nothing' || side === 'input'));
    if (keys.length >= maxProbeDepth || !hasRoom()) return;
    if (types.includes('object')) for (const key of asked) visit(`${path}.${key}`, [...keys, key]);
    if (types.includes('object') && asked.size === 0) visit(`${path}[*]`, [...keys, '*']);
    else if (types.includes('array') && asked.size === 0) visit(`${path}[]`, [...keys, 0]);
  };
  visit('', []);
}

export function outlineOf(schema: Schema | undefined, side: Side): Outline {
  let fields = new Map<string, Field>();
  const put: Put = (path) => fields.get(path) ?? fields.set(path, { types: [], limits: {} }).get(path)!;
  const hasRoom = (): boolean => fields.size < maxFields;
  if (!schema) return { '': { types: ['nothing'], limits: {} } };
  try {
    const { jsonSchema } = schema['~standard'] as unknown as StandardJSONSchemaV1['~standard'];
    const json = jsonSchema[side]({ target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } });
    readJsonSchema(json as Json, put, hasRoom);
  } catch {
    fields = new Map();
    probe(schema, side, put, hasRoom);
  }
  const tidy = ({ types, limits }: Field): Field => ({ types: [...new Set(types)].sort(), limits });
  return Object.fromEntries([...fields].map(([path, field]) => [path, tidy(field)]));
}

function allows({ types }: Field, type: string): boolean {
  if (types.includes('any') || types.includes(type)) return true;
  if (type[0] !== '=') return type === 'integer' && types.includes('number');
  const value: unknown = JSON.parse(type.slice(1));
  return allows({ types, limits: {} }, value === null ? 'null' : Number.isInteger(value) ? 'integer' : typeof value);
}

const shown = (type: string): string => type.replace(/^=/, '');
const parentOf = (path: string): string => path.replace(/(\.[^.[]*|\[[^[]*)$/, '');

/** The first thing that a reader who expects `before` may be given by `after`, and does not expect. */
export function surprise(before: Outline, after: Outline, what: string): string | undefined {
  for (const [path, field] of Object.entries(before)) {
    if (!after[path]) return `${what}${path} is gone`;
    const type = after[path].types.find((one) => !allows(field, one));
    if (type) return `${what}${path} can now be ${shown(type)}`;
  }
  return undefined;
}

function isTighter(name: string, was: unknown, is: unknown): boolean {
  if (was === undefined || typeof is !== 'number' || name === 'multipleOf') return was !== is;
  return /min/i.test(name) ? is > (was as number) : is < (was as number);
}

/** The first thing that `before` took, and that `after` would refuse or drop. */
export function refusal(before: Outline, after: Outline, what: string): string | undefined {
  const isOpen = (path: string): boolean => (after[path] ? allows(after[path], 'any') : isOpen(parentOf(path)));
  for (const [path, { types, limits }] of Object.entries(before)) {
    const field = after[path];
    if (!field && isOpen(path)) continue;
    if (!field) return `${what}${path} is gone`;
    const type = types.find((one) => !allows(field, one));
    if (type) return `${what}${path} can no longer be ${type === 'nothing' ? 'left out' : shown(type)}`;
    for (const [name, is] of Object.entries(field.limits))
      if (name !== 'hint' && isTighter(name, limits[name], is)) return `${what}${path} has another ${name}`;
  }
  for (const [path, field] of Object.entries(after))
    if (!before[path] && before[parentOf(path)]?.types.includes('object') && !allows(field, 'nothing'))
      if (!path.endsWith(']')) return `${what}${path} is new, and has no default`;
  return undefined;
}
