// The table that each searchable kind has, and an entity as a row of it.

import { createHash } from 'node:crypto';
import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { attempt, choices, quote, SeamlineError } from '../../runtime/base/error.ts';
import { isFields, ownField } from '../../runtime/base/value.ts';
import { type Section, sections, type Sections } from '../../runtime/entity/record.ts';
import type { KindModel, WorldModel } from '../../runtime/schema/model.ts';
import type { Schema } from '../../runtime/schema/validate.ts';

type ColumnType = 'text' | 'boolean' | 'bigint' | 'double precision' | 'jsonb';

export interface Column {
  readonly name: string;
  readonly type: ColumnType;
  /** Where its value is in the entity's state. With no field, it is the whole section. */
  readonly section?: Section;
  readonly field?: string;
  readonly isIndexed?: boolean;
}

export interface Table {
  readonly name: string;
  readonly kind: string;
  readonly version: number;
  readonly columns: readonly Column[];
}

/** The columns that are not the game's own. */
export interface BuiltInColumns {
  readonly id: string;
  readonly key: string;
  readonly scope: string | null;
  readonly container: string | null;
  readonly identity: string | null;
  readonly online: boolean;
}

interface JsonSchema {
  readonly type?: string | readonly string[];
  readonly anyOf?: readonly JsonSchema[];
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly additionalProperties?: unknown;
  readonly minimum?: number;
  readonly maximum?: number;
}

/** PostgreSQL cuts longer names short. */
const maxNameBytes = 63;
const scalars: Partial<Record<string, ColumnType>> = {
  string: 'text',
  boolean: 'boolean',
  integer: 'bigint',
  number: 'double precision',
};

const snakeCase = (name: string): string =>
  name
    .replace(/(\p{Ll}|\p{N})(\p{Lu})/gu, '$1_$2')
    .replaceAll('-', '_')
    .toLowerCase();

function typesOf(schema: JsonSchema): (ColumnType | undefined)[] {
  if (schema.anyOf) return schema.anyOf.flatMap(typesOf);
  const fitsBigint = Math.max(-(schema.minimum ?? -Infinity), schema.maximum ?? Infinity) <= Number.MAX_SAFE_INTEGER;
  const types = [schema.type].flat().filter((type) => type !== 'null');
  return types.map((type) => scalars[type === 'integer' && !fitsBigint ? 'number' : (type ?? '')]);
}

function typeOf(schema: JsonSchema): ColumnType {
  const [type, ...others] = new Set(typesOf(schema));
  return type && others.length === 0 ? type : 'jsonb';
}

/** Nothing unless the schema can list all of its fields, by Standard JSON Schema. */
function fieldsOf(schema: Schema): JsonSchema['properties'] {
  const { jsonSchema } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  const options = { target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } };
  const described = attempt(() => jsonSchema?.output(options)).value as JsonSchema | undefined;
  return described?.additionalProperties ? undefined : described?.properties;
}

function refuse(kind: KindModel, why: string): never {
  throw new SeamlineError('BadWorld', `The kind ${kind.name} cannot be searched: ${why}`);
}

function checkName(kind: KindModel, name: string, taken: readonly { readonly name: string }[]): string {
  if (name === '' || name.includes('\0') || Buffer.byteLength(name) > maxNameBytes)
    refuse(kind, `SQL's names are text of 1 to ${maxNameBytes} bytes, and ${quote(name)} is not.`);
  if (taken.some((other) => other.name === name)) refuse(kind, `two things would be called ${quote(name)} in SQL.`);
  return name;
}

function columnsOf(kind: KindModel, isPawn: boolean): Column[] {
  const own = ['id', ...(kind.keyed ? ['key'] : ['scope', 'container']), ...(isPawn ? ['identity', 'online'] : [])];
  const columns = own.map((name): Column => ({ name, type: name === 'online' ? 'boolean' : 'text' }));
  for (const section of sections) {
    if (!kind[section]) continue;
    const fields = fieldsOf(kind[section]);
    if (!fields) columns.push({ name: checkName(kind, snakeCase(section), columns), type: 'jsonb', section });
    for (const [field, schema] of Object.entries(fields ?? {})) {
      const isTaken = columns.some(({ name }) => name === snakeCase(field));
      const name = checkName(kind, snakeCase(isTaken ? `${section}_${field}` : field), columns);
      columns.push({ name, type: typeOf(schema), section, field });
    }
  }
  const indexed = kind.search!.index.map(
    (name) =>
      columns.find((column) => column.name === snakeCase(name)) ??
      refuse(kind, `search.index has ${quote(name)}, which is no column. ${choices(columns.map((each) => each.name))}`),
  );
  return columns.map((column) => ({ ...column, isIndexed: indexed.includes(column) }));
}

export function tablesOf(world: WorldModel): Table[] {
  const tables: Table[] = [];
  for (const kind of world.kinds.values()) {
    if (!kind.search) continue;
    const name = checkName(kind, snakeCase(kind.name), tables);
    tables.push({ name, kind: kind.name, version: kind.version, columns: columnsOf(kind, kind === world.pawn) });
  }
  return tables;
}

/** PostgreSQL's text cannot hold U+0000, and one player's name must not stop the mirror. */
export const storable = (text: string): string => text.replaceAll('\0', '\ufffd');

function toStorable(_: string, value: unknown): unknown {
  if (typeof value === 'string') return storable(value).toWellFormed();
  return isFields(value)
    ? Object.fromEntries(Object.entries(value).map(([key, part]) => [storable(key).toWellFormed(), part]))
    : value;
}

/** With no `state`, the game's own columns are null. */
export function rowOf({ columns }: Table, builtIn: BuiltInColumns, state: Sections | undefined): string {
  const valueOf = ({ name, section, field }: Column): unknown => {
    if (!section) return builtIn[name as keyof BuiltInColumns];
    return state && field !== undefined ? ownField(state[section], field) : state?.[section];
  };
  const row = Object.fromEntries(columns.map((column) => [column.name, valueOf(column) ?? null]));
  const json = JSON.stringify(row);
  return /\\u(0000|d)/.test(json) ? JSON.stringify(row, toStorable) : json;
}

export const hashOf = (text: string): string => createHash('sha256').update(text).digest('base64').slice(0, 16);
