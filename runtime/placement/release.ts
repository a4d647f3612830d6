// A release is a world's contract and layout: all that hosts must agree on. Rules and interest settings are no part of it.

import { digest } from '../base/digest.ts';
import { memoise } from '../base/memoise.ts';
import type { Call, KindModel, WorldModel } from '../schema/model.ts';
import { type Outline, outlineOf } from '../schema/outline.ts';
import { pageContractOf, type PageTerms } from '../schema/page-contract.ts';
import { fingerprintOf } from './fingerprint.ts';

export interface StoredKind {
  readonly version: number;
  readonly keyed: boolean;
  /** Of what is stored with an entity: its sections, and its messages' payloads. */
  readonly outlines: Readonly<Record<string, Outline>>;
}

export interface Release {
  readonly id: string;
  /** Digests, by the words that name each part. */
  readonly parts: Readonly<Record<string, string>>;
  readonly kinds: Readonly<Record<string, StoredKind>>;
  readonly page: PageTerms;
}

/** One release's time in charge of the world. */
export interface Reign {
  readonly release: string;
  /** Rises with each patch, a rollback included. */
  readonly era: number;
}

/** In the coordinator's journal. Committing it is what switches the mesh. */
export interface ReleaseRow {
  readonly reign: Reign;
  readonly release: Release;
  /** The releases that ran before, the latest first. */
  readonly former: readonly string[];
}

export const releaseTable = 'release';
const maxFormer = 100;
const maxChanges = 12;

const callsOf = (calls: ReadonlyMap<string, Call>): object =>
  Object.fromEntries(
    [...calls].map(([name, { payload, reply, offline }]) => [
      name,
      [outlineOf(payload, 'input'), outlineOf(reply, 'input'), offline],
    ]),
  );

function storedKindOf({ version, keyed, state, ownerState, serverState, messages }: KindModel): StoredKind {
  const sections = Object.entries({ state, ownerState, serverState }).filter(([, schema]) => schema);
  const payloads = [...messages].map(([name, { payload }]) => [`messages.${name}`, payload] as const);
  const outlines = [...sections, ...payloads].map(([name, schema]) => [name, outlineOf(schema, 'input')]);
  return { version, keyed, outlines: Object.fromEntries(outlines) };
}

function describe(world: WorldModel): Release {
  const { terms } = pageContractOf(world);
  const layout = fingerprintOf(world);
  const termsFor = (prefix: string): object =>
    Object.fromEntries(Object.entries(terms).filter(([name]) => name.startsWith(prefix)));
  const kinds = Object.fromEntries([...world.kinds].map(([name, kind]) => [name, storedKindOf(kind)]));
  const parts: Record<string, unknown> = {
    'the tick rate': world.tickRate,
    'the pawn': layout.pawn,
    'containers or portals': [layout['containers or portals'], world.runtimePortals],
    templates: layout.templates,
    'the endless land': terms['the endless land'],
    'the geometry': terms['the geometry'],
    events: termsFor('events.'),
    tasks: callsOf(world.tasks),
    claims: outlineOf(world.claims, 'input'),
  };
  for (const { name, messages, body, search } of world.kinds.values())
    parts[`the kind ${name}`] = [kinds[name], termsFor(`${name}.`), callsOf(messages), body, search];
  const digests = Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, digest(part)]));
  return { id: digest(digests).slice(0, 8), parts: digests, kinds, page: terms };
}

export const releaseOf = memoise(describe);

/** The names of the parts that differ. */
export function changesBetween(before: Release, after: Release): string[] {
  const names = Object.keys({ ...before.parts, ...after.parts });
  const changed = names.filter((name) => before.parts[name] !== after.parts[name]);
  return changed.length > maxChanges
    ? [...changed.slice(0, maxChanges), `${changed.length - maxChanges} more`]
    : changed;
}

/** The row that puts `release` in charge. `heard` is the highest era that any host has spoken of. */
export function succeed(row: ReleaseRow | undefined, release: Release, heard = -1): ReleaseRow {
  if (!row) return { reign: { release: release.id, era: heard + 1 }, release, former: [] };
  return {
    reign: { release: release.id, era: Math.max(row.reign.era, heard) + 1 },
    release,
    former: [row.release.id, ...row.former].filter((id) => id !== release.id).slice(0, maxFormer),
  };
}
