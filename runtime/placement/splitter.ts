import { type ActorKey, pathOf, pieceKey, wholeKeyOf } from '../base/actor-key.ts';
import { attempt, messageOf, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { diff } from '../base/patch.ts';
import type { WorldModel } from '../schema/model.ts';
import { boundsAt, pieceName, quadrantsOf } from '../topology/quadtree.ts';
import type { PieceRow, SplitRule } from '../topology/rows.ts';
import type { PlacementTable } from './placement-table.ts';
import type { Planner } from './planner.ts';

/** How long an operator's split or merge stands, whatever the load. */
const orderedMs = 600_000;

export interface SplitterPorts {
  readonly world: WorldModel;
  readonly tables: PlacementTable;
  readonly planner: Pick<Planner, 'isUp' | 'isIdle'>;
  /** Whether every host has the container's pieces as they now stand. */
  isTold(whole: ActorKey): boolean;
  /** Also activates its instance. */
  wake(key: ActorKey): void;
  /** The container has no pieces any more. */
  merged(whole: ActorKey): void;
  report(message: string): void;
}

/**
 * Keeps the table of splits. A piece is Opening until it runs and every host knows so, Open while it has its ground, and
 * Merging until it has said that it is empty. Each step is one committed row, so the next coordinator carries on from
 * wherever this one stops.
 */
export class Splitter {
  #hasComplained = false;

  constructor(private readonly ports: SplitterPorts) {}

  piecesOf(whole: ActorKey): readonly PieceRow[] {
    return this.ports.tables.splits.get(whole)?.pieces ?? [];
  }

  /** The whole's key, and its pieces'. */
  familyOf(whole: ActorKey): ActorKey[] {
    return [whole, ...this.piecesOf(whole).map(({ path }) => pieceKey(whole, path))];
  }

  /** Why the container cannot be split, if it cannot. */
  refusalOf(whole: ActorKey): string | undefined {
    const { world, tables } = this.ports;
    const row = tables.placeOf(whole);
    if (!row || row.removed || row.size[0] === 0) return 'it has no box in the world';
    const { id, scopeKey = '', center, size, template = null, part = null } = row;
    if (tables.scopes.get(scopeKey)?.discarded) return 'its instance was discarded';
    const allows = tables.splitRules.get(whole)?.allows;
    if (allows !== undefined) return allows ? undefined : 'sys.allowSplit has forbidden it';
    const { value, error } = attempt(() => world.split({ id, scopeKey, center, size, template, part }));
    if (error && !this.#hasComplained)
      this.ports.report(`The world's split threw for ${quote(id)}, which is left whole: ${messageOf(error)}`);
    this.#hasComplained ||= error !== undefined;
    return value ? undefined : "the world's split option forbids it";
  }

  /** Gives the keys of the pieces. */
  open(whole: ActorKey, paths: readonly string[], now: number, heldUntil?: number): ActorKey[] {
    const known = this.piecesOf(whole);
    const added = paths.map((path): PieceRow => {
      // One that is merging may have entities, which queries must go on finding.
      const isListed = known.some((piece) => piece.path === path && piece.phase !== 'Opening');
      return { path, phase: isListed ? 'Open' : 'Opening', since: now, ...(heldUntil && { heldUntil }) };
    });
    this.#put(whole, [...known.filter(({ path }) => !paths.includes(path)), ...added]);
    return paths.map((path) => pieceKey(whole, path));
  }

  merge(whole: ActorKey, now: number, isPicked: (path: string) => boolean = () => true): void {
    const pieces = this.piecesOf(whole).flatMap((piece): PieceRow | [] => {
      if (piece.phase === 'Merging' || !isPicked(piece.path)) return piece;
      return piece.phase === 'Opening' ? [] : { path: piece.path, phase: 'Merging', since: now };
    });
    this.#put(whole, pieces);
  }

  /** `since` tells this merge from an earlier one of the same piece. */
  hearEmptied(key: ActorKey, since: number): void {
    const whole = wholeKeyOf(key);
    const isDone = (piece: PieceRow): boolean =>
      piece.path === pathOf(key) && piece.phase === 'Merging' && piece.since === since;
    this.#put(
      whole,
      this.piecesOf(whole).filter((piece) => !isDone(piece)),
    );
  }

  /** A script's order to cut a container, or a piece, into its quadrants. Gives their names. */
  orderSplit(key: ActorKey, now: number): string[] {
    const [whole, path] = [wholeKeyOf(key), pathOf(key)];
    const row = this.ports.tables.placeOf(key)!;
    const paths = quadrantsOf(boundsAt(row, path)).map((digit) => path + digit);
    const small = `no piece is under ${limits.minPieceMetres} m along x or z`;
    const refusal = this.refusalOf(whole) ?? (paths.length === 0 && small);
    const name = quote(pieceName(row.id, path));
    if (refusal) throw new SeamlineError('NotAllowed', `${name} cannot be split: ${refusal}.`);
    if (new Set([...paths, ...this.piecesOf(whole).map((piece) => piece.path)]).size > limits.piecesPerContainer)
      throw new SeamlineError(
        'LimitReached',
        `${name} cannot be split: a container may have ${limits.piecesPerContainer} pieces.`,
      );
    this.open(whole, paths, now, now + orderedMs);
    this.#advance(whole, now);
    return paths.map((each) => pieceName(row.id, each));
  }

  /** A script's order to merge all of a container, or a piece with those in it. Gives whether there was any. */
  orderMerge(key: ActorKey, now: number): boolean {
    const whole = wholeKeyOf(key);
    const isPicked = (path: string): boolean => path.startsWith(pathOf(key));
    if (!this.piecesOf(whole).some(({ path }) => isPicked(path))) return false;
    this.merge(whole, now, isPicked);
    this.amend(whole, { notBefore: now + orderedMs });
    return true;
  }

  /** A script's say, which overrides the world's. With null, the world's stands again. */
  allow(key: ActorKey, allows: boolean | null, now: number): void {
    const whole = wholeKeyOf(key);
    const { rows } = this.ports.tables.splitRules;
    if (allows !== null && !rows.has(whole) && rows.size >= limits.containers)
      throw new SeamlineError('LimitReached', `sys.allowSplit may be set for ${limits.containers} containers.`);
    this.amend(whole, { allows: allows ?? undefined, notBefore: undefined, failures: undefined });
    if (this.refusalOf(whole)) this.merge(whole, now);
  }

  amend(whole: ActorKey, change: SplitRule): void {
    const { splitRules } = this.ports.tables;
    const fields = Object.entries({ ...splitRules.get(whole), ...change }).filter(([, value]) => value !== undefined);
    if (fields.length > 0) splitRules.set(whole, Object.fromEntries(fields));
    else splitRules.delete(whole);
  }

  /** Call it once a heartbeat. */
  review(now: number): void {
    for (const whole of this.ports.tables.splits.rows.keys()) this.#advance(whole, now);
  }

  #advance(whole: ActorKey, now: number): void {
    const { tables, planner } = this.ports;
    const { center, size, scopeKey = '' } = tables.placeOf(whole)!;
    // The pieces of a discarded instance empty themselves, as all its containers do.
    if (tables.scopes.get(scopeKey)?.discarded) return this.#put(whole, []);
    const isReshaped = diff(tables.splits.get(whole)!.box, { center, size }) !== undefined;
    if (isReshaped || this.refusalOf(whole) || this.isRetiring(whole)) this.merge(whole, now);
    const pieces = this.piecesOf(whole).map((piece): PieceRow => {
      const { isUp, ...rest } = piece;
      if (piece.phase !== 'Opening' || !planner.isUp(pieceKey(whole, piece.path))) return rest;
      return isUp && this.ports.isTold(whole) ? { ...rest, phase: 'Open', since: now } : { ...rest, isUp: true };
    });
    this.#put(whole, pieces);
    // Outside an instance, a piece that is open unloads and loads as any container does.
    const isInstance = tables.instanceOf(whole) !== undefined;
    const needed = pieces
      .filter(({ phase }) => isInstance || phase !== 'Open')
      .map(({ path }) => pieceKey(whole, path));
    for (const key of needed.length > 0 ? [whole, ...needed] : [])
      if (tables.leaseOf(key).state === 'Unloaded') this.ports.wake(key);
  }

  /** An instance merges before it retires. */
  isRetiring(whole: ActorKey): boolean {
    const { tables, planner } = this.ports;
    const instance = tables.instanceOf(whole);
    const isIdle = (key: ActorKey): boolean => planner.isUp(key) && planner.isIdle(key);
    const isUnused = (part: ActorKey): boolean =>
      isIdle(part) &&
      this.piecesOf(part).every(({ path, phase }) => phase === 'Merging' || isIdle(pieceKey(part, path)));
    return instance !== undefined && tables.partsOf(instance).every(isUnused);
  }

  #put(whole: ActorKey, pieces: readonly PieceRow[]): void {
    const { tables } = this.ports;
    const before = this.piecesOf(whole);
    if (!diff(before, pieces)) return;
    for (const { path } of before)
      if (!pieces.some((piece) => piece.path === path)) tables.overhangs.delete(pieceKey(whole, path));
    const { center, size } = tables.placeOf(whole)!;
    if (pieces.length > 0) return tables.splits.set(whole, { box: { center, size }, pieces });
    tables.splits.delete(whole);
    this.ports.merged(whole);
  }
}
