import type { ActorKey } from '../base/actor-key.ts';
import { memoise } from '../base/memoise.ts';
import type { Row } from '../durable/ledger.ts';
import type { Box } from '../math/box.ts';
import type { Cell, Lattice } from '../schema/land.ts';
import type { WorldModel } from '../schema/model.ts';
import type { PiecePhase } from '../schema/status.ts';

// The coordinator's tables, which it journals. Apart from leases, their rows are sorted into sheets: one for each
// instance, which a host holds while it uses that instance, and a shared one for the rest, which every host holds.

export const sharedSheet = '';

const authoredScopesOf = memoise(
  ({ containers, lands }: WorldModel) =>
    new Set([...[...containers.values()].map((one) => one.scopeKey), ...lands.keys()]),
);

/** The sheet that has a scope's rows. */
export const sheetFor = (world: WorldModel, scopeKey: string): string =>
  scopeKey.includes('/') && !authoredScopesOf(world).has(scopeKey) ? scopeKey : sharedSheet;

export const rowId = (table: string, key: string): string => `${table} ${key}`;
export const rowKeyOf = (id: string): [table: string, key: string] => [
  id.slice(0, id.indexOf(' ')),
  id.slice(id.indexOf(' ') + 1),
];

/** Changes to a sheet. From one that `begins` to one that `ends`, they are a copy of all of it. */
export interface SheetPart {
  readonly sheet: string;
  readonly rows: readonly Row[];
  readonly begins?: true;
  readonly ends?: true;
}

export interface ViewUpdate {
  readonly sheets: readonly SheetPart[];
  readonly leases: readonly (readonly [key: ActorKey, row?: LeaseRow])[];
}

export interface PlaceRow extends Box {
  readonly id: string;
  /** Absent in older rows, which are in the public world. */
  readonly scopeKey?: string;
  /** For a container of an instance. */
  readonly template?: string;
  readonly part?: string;
  /** No longer in the world. It passes its entities on, and stays as the home of those born in it. */
  readonly removed?: boolean;
  /** Only in the row that stands for a scope's endless land. */
  readonly cells?: Lattice;
  /** Only for a cell of such land, whose row is computed and never stored. */
  readonly cell?: Cell;
}

/** A `Lease` as it is stored and sent. */
export interface LeaseRow {
  /** The owner, or null while the container is unloaded or quarantined. */
  readonly host: string | null;
  readonly epoch: number;
  /** The owner that is still running it, in a planned move. */
  readonly from?: string;
  /** When an unloaded container's next timer is due. */
  readonly wakeAt?: number;
  /** Owners in a row that died before it had run for a while. */
  readonly strikes?: number;
  /** How often it has been quarantined or has stalled since it last ran for a while. Each time, the next try is given longer. */
  readonly setbacks?: number;
  /** The hosts whose deaths are among its strikes. */
  readonly victims?: readonly string[];
  /** The hosts that could not load its content since then. */
  readonly failedOn?: readonly string[];
  readonly quarantine?: QuarantineRow;
}

export interface QuarantineRow {
  readonly reason: string;
  /** It is blamed for the deaths of its hosts. */
  readonly kills: boolean;
  /** The last host that it is blamed for. If that turns out to be alive, the network was at fault. */
  readonly victim?: string;
  /** In mesh time. Absent in older rows, which are due at once. */
  readonly retryAt?: number;
  /** A host has been stopped on purpose since. */
  readonly sawDrain?: boolean;
}

export interface ScopeRow {
  readonly template: string;
  /** Rises each time that the instance is discarded. */
  readonly life: number;
  readonly discarded?: boolean;
  /** For one that is discarded: its journals are being removed, or have been. */
  readonly stage?: 'closing' | 'forgotten';
}

export interface PieceRow {
  readonly path: string;
  readonly phase: PiecePhase;
  /** When it entered that phase. */
  readonly since: number;
  /** For one that is opening: it runs, so queries look into it. It gets its ground once every host has heard this. */
  readonly isUp?: true;
  /** For one that an operator ordered: it is not merged for being quiet before then. */
  readonly heldUntil?: number;
}

/** A container has one only while it has pieces. */
export interface SplitRow {
  /** The container's box when they were cut. */
  readonly box: Box;
  readonly pieces: readonly PieceRow[];
}

export interface SplitRule {
  /** What a script has said, in place of the world's `split`. */
  readonly allows?: boolean;
  /** Load does not split it before this time. */
  readonly notBefore?: number;
  /** How many cuts in a row have been useless. */
  readonly failures?: number;
}

/** Squares of a container's quadtree that do not overlap, each with its milliseconds of work a second. */
export type LoadMap = readonly (readonly [path: string, ms: number])[];
