import { address } from '../../runtime/base/address.ts';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import { isFields } from '../../runtime/base/value.ts';
import type { Entity } from '../../runtime/entity/entity.ts';
import { sections } from '../../runtime/entity/record.ts';
import type { SessionDescription } from '../../runtime/schema/protocol.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import { identifier } from '../../transport/sql/schema.ts';
import { storable, type Table, tablesOf } from '../../transport/sql/tables.ts';
import type { ObservedHost } from './observed-host.ts';
import type { Found, Match } from './protocol.ts';

const maxMatches = 30;
/** Longer text is prose, and not a name. */
const maxValueLength = 256;

/** A whole match before a partial one, and players before the rest. */
function best(matches: readonly Match[], text: string): Match[] {
  const rank = ({ value, identity }: Match): number =>
    2 * Number(value.toLowerCase() !== text.toLowerCase()) + Number(identity === null);
  const byId = new Map<string, Match>();
  for (const match of matches.toSorted((a, b) => rank(a) - rank(b))) if (!byId.has(match.id)) byId.set(match.id, match);
  return [...byId.values()].slice(0, maxMatches);
}

function textsOf(entity: Entity): [field: string, value: unknown][] {
  const fields = sections.flatMap((section) => (isFields(entity[section]) ? Object.entries(entity[section]) : []));
  return [['identity', entity.player?.identity], ['party', entity.traits.party], ...fields, ['id', entity.id]];
}

/** One host's share. */
export function findLoaded(sims: readonly Assembly[], text: string): Match[] {
  const wanted = text.toLowerCase();
  const isWanted = (value: unknown): boolean =>
    typeof value === 'string' && value.length <= maxValueLength && value.toLowerCase().includes(wanted);
  const matches: Match[] = [];
  for (const { entities } of sims) {
    for (const entity of entities.byId.values()) {
      const identity = entity.player?.identity ?? null;
      for (const [field, value] of textsOf(entity))
        if (isWanted(value)) matches.push({ id: entity.id, identity, field, value: value as string, loaded: true });
    }
  }
  return best(matches, text);
}

async function findRows({ context }: ObservedHost, table: Table, text: string, timeoutMs: number): Promise<Match[]> {
  const columns = table.columns.filter(
    ({ name, type, section }) => type === 'text' && (section || name === 'identity' || name === 'key'),
  );
  if (columns.length === 0) return [];
  const identity = table.kind === context.game.world.pawn?.name ? 't.identity' : 'null';
  const pairs = columns.map(({ name }, index) => `(${index}, t.${identifier(name)})`).join(', ');
  const sql = `select t.id, ${identity} as identity, f.field, f.value
    from ${identifier(table.name)} t, lateral (values ${pairs}) f (field, value)
    where length(f.value) <= ${maxValueLength} and strpos(lower(f.value), lower($1)) > 0
    order by length(f.value) limit ${maxMatches}`;
  const { rows } = await context.search.query({ sql, params: [storable(text)] }, timeoutMs);
  return rows.map((row) => {
    const { name, field = name } = columns[row.field as number];
    return { ...row, field, loaded: false } as Match;
  });
}

async function findAccount({ asker }: ObservedHost, identity: string, timeoutMs: number): Promise<Match[]> {
  try {
    const options = { timeoutSeconds: timeoutMs / 1000 };
    const session = await asker.ask(address('session', identity), 'sys.describe', undefined, options);
    const { pawn } = session as SessionDescription;
    return pawn === null ? [] : [{ id: pawn, identity, field: 'identity', value: identity, loaded: false }];
  } catch (error) {
    if (error instanceof SeamlineError && error.code === 'NotFound') return [];
    throw error;
  }
}

/** Adds what is stored to what is loaded. A source that fails does not hide what the others have found. */
export async function find(node: ObservedHost, text: string, loaded: Promise<Match[]>, ms: number): Promise<Found> {
  const tables = tablesOf(node.context.game.world);
  const sources = [loaded, findAccount(node, text, ms), ...tables.map((table) => findRows(node, table, text, ms))];
  const results = await Promise.allSettled(sources);
  const matches = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  const failed = results.find((result) => result.status === 'rejected');
  return {
    matches: best(matches, text),
    searched: tables.map(({ kind }) => kind),
    error: failed ? messageOf(failed.reason) : null,
  };
}
