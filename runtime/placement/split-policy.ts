import { type ActorKey, pathOf, pieceKey, wholeKeyOf } from '../base/actor-key.ts';
import { limits } from '../base/limits.ts';
import { sumOf } from '../base/sum.ts';
import type { LoadMap, PieceRow } from '../topology/rows.ts';
import { chooseCut } from './choose-cut.ts';
import { crowdedMs } from './clusters.ts';
import type { PlacementTable } from './placement-table.ts';
import type { Costs, Planner } from './planner.ts';
import type { Splitter } from './splitter.ts';

// Loads and costs are in milliseconds of work a second.

/** A container that costs less than this is not split, and does not say where its load is. */
export const costlyMs = 200;
/** A host is too busy from the first load, and has room below the second. */
const busyMs = 500;
const roomyMs = 800;
/** The two must differ by this share of the busy one's load, which leaves each within 15% of their mean. */
const minGap = 0.25;
/** A container that costs less than this share of the gap is moved by balancing instead. */
const minShareOfGap = 0.8;
/** A shorter burst of work splits nothing. */
const patienceRounds = 3;
const roundMs = 1000;
/** A cut is judged by costs from this long after it opened, and is undone if it has not paid by the end. */
const trialMs = { first: 2000, last: 10_000, opening: 30_000 };
/** It has paid when the costlier side has lost this share of what was meant to go. */
const minGain = 0.25;
/** After a useless cut. Each further one waits four times as long. */
const backOffMs = { first: 60_000, max: 3_600_000 };
/** A whole that costs less with all its pieces is quiet, and so is a piece that costs less by itself. */
const quietMs = { family: 150, piece: 10 };
const mergeAfterMs = 20_000;

/** What a host says, with its costs, of a container that is costly, is split or is a piece. */
export interface Detail {
  readonly entities: number;
  readonly load?: LoadMap;
  /** It has handed on all that it had, in the merge that began at this time. */
  readonly emptied?: number;
}

export type Details = Readonly<Record<ActorKey, Detail>>;

interface Report {
  readonly host: string;
  readonly costs: Costs;
  readonly details: Details;
  readonly total: number;
}

/** A cut that has yet to show its worth. */
interface TrialCut {
  readonly source: ActorKey;
  readonly pieces: readonly ActorKey[];
  readonly hosts: readonly string[];
  readonly cost: number;
  readonly entities: number;
  readonly shedMs: number;
  readonly at: number;
}

/** Decides when to split a container, and when to merge it. It goes by each host's latest costs, and not by averages. */
export class SplitPolicy {
  readonly #reports = new Map<string, Report>();
  /** For how many rounds in a row each host has been too busy, while another had room. */
  #overRounds = new Map<string, number>();
  /** By whole. */
  readonly #trials = new Map<ActorKey, TrialCut>();
  #quietSince = new Map<ActorKey, number>();
  #reviewedAt = -Infinity;
  #sweptAt = -Infinity;

  constructor(
    private readonly tables: PlacementTable,
    private readonly planner: Pick<Planner, 'workers' | 'isUp' | 'hold' | 'letGo'>,
    private readonly splitter: Splitter,
  ) {}

  hear(host: string, costs: Costs, details: Details = {}): void {
    this.#reports.set(host, { host, costs, details, total: sumOf(Object.values(costs), (ms) => ms) });
    for (const [key, { emptied }] of Object.entries(details)) {
      const lease = this.tables.leaseOf(key);
      // In a planned move the old owner runs the piece for as long as the new one takes to get ready.
      if (emptied !== undefined && (lease.host === host || lease.from === host))
        this.splitter.hearEmptied(key, emptied);
    }
  }

  review(now: number): void {
    if (now < this.#reviewedAt + roundMs) return;
    this.#reviewedAt = now;
    const serving = new Set(this.planner.workers.flatMap(({ id, state }) => (state === 'Serving' ? id : [])));
    for (const host of this.#reports.keys()) if (!serving.has(host)) this.#reports.delete(host);
    for (const [whole, trial] of this.#trials) {
      if (!this.#judge(whole, trial, now)) continue;
      this.#trials.delete(whole);
      for (const key of [trial.source, ...trial.pieces]) this.planner.letGo(key, this.#costOf(key));
    }
    this.#split(now);
    this.#merge(now);
    if (now >= this.#sweptAt + backOffMs.first) this.#sweep(now);
  }

  #reportOf(key: ActorKey): Report | undefined {
    return this.#reports.get(this.tables.leaseOf(key).host ?? '');
  }

  readonly #costOf = (key: ActorKey): number => this.#reportOf(key)?.costs[key] ?? 0;

  /** Pairs the busiest host with the idlest, the next with the next, and so on, within a cluster while that has room. */
  #split(now: number): void {
    const onTrial = new Set([...this.#trials.values()].flatMap(({ hosts }) => hosts));
    const hosts = [...this.#reports.values()]
      .filter(({ host }) => !onTrial.has(host))
      .sort((a, b) => a.total - b.total);
    const overRounds = new Map<string, number>();
    const clusters = new Map(this.planner.workers.map(({ id, site }) => [id, site.cluster]));
    while (hosts.length > 1 && hosts.at(-1)!.total >= busyMs) {
      const busy = hosts.pop()!;
      const isNear = ({ host }: Report): boolean => clusters.get(host) === clusters.get(busy.host);
      const maySpill = [...this.#reports.values()].filter(isNear).every(({ total }) => total >= crowdedMs);
      const idle = maySpill ? hosts[0] : hosts.find(isNear);
      if (!idle || idle.total >= roomyMs || busy.total - idle.total < minGap * busy.total) continue;
      const rounds = (this.#overRounds.get(busy.host) ?? 0) + 1;
      if (rounds >= patienceRounds && this.#relieve(busy, idle, now)) hosts.splice(hosts.indexOf(idle), 1);
      else overRounds.set(busy.host, rounds);
    }
    this.#overRounds = overRounds;
  }

  /** Returns whether it has made a cut. */
  #relieve(busy: Report, idle: Report, now: number): boolean {
    const { tables, planner, splitter } = this;
    const gap = busy.total - idle.total;
    for (const [source, { load, entities }] of Object.entries(busy.details)) {
      const whole = wholeKeyOf(source);
      const cost = busy.costs[source] ?? 0;
      if (!load || cost < Math.max(costlyMs, minShareOfGap * gap) || this.#reportOf(source) !== busy) continue;
      const listed = splitter.piecesOf(whole);
      const isSettled =
        planner.isUp(source) && !this.#trials.has(whole) && listed.every(({ phase }) => phase === 'Open');
      if (!isSettled || now < (tables.splitRules.get(whole)?.notBefore ?? 0)) continue;
      if (splitter.refusalOf(whole) || splitter.isRetiring(whole)) continue;
      const isFree = (path: string): boolean =>
        !listed.some((piece) => piece.path === path) && !tables.quarantined.has(pieceKey(whole, path));
      const cut = chooseCut(load, pathOf(source), gap / 2, isFree).slice(0, limits.piecesPerContainer - listed.length);
      if (cut.length === 0) continue;
      const paths = cut.map(([path]) => path);
      const pieces = splitter.open(whole, paths, now);
      // Balancing goes by averages, which are wrong until the trial is over.
      for (const key of pieces) planner.hold(key, idle.host);
      planner.hold(source, busy.host);
      const shedMs = sumOf(cut, ([, ms]) => ms);
      this.#trials.set(whole, { source, pieces, hosts: [busy.host, idle.host], cost, entities, shedMs, at: now });
      return true;
    }
    return false;
  }

  /** Returns whether the trial is over. */
  #judge(whole: ActorKey, trial: TrialCut, now: number): boolean {
    const { tables, splitter } = this;
    const { source, pieces } = trial;
    const isOnTrial = (path: string): boolean => pieces.includes(pieceKey(whole, path));
    const rows = splitter.piecesOf(whole).filter(({ path, phase }) => isOnTrial(path) && phase !== 'Merging');
    const keys = [source, ...pieces];
    const isUpset = keys.some((key) => !trial.hosts.includes(tables.leaseOf(key).host ?? ''));
    if (rows.length < pieces.length || isUpset) return true;
    const openMs = rows.every(({ phase }) => phase === 'Open') ? now - Math.max(...rows.map(({ since }) => since)) : 0;
    const entities = sumOf(keys, (key) => this.#reportOf(key)?.details[key]?.entities ?? 0);
    // A crowd that is still gathering would have cost more by now in any case.
    const uncutMs = trial.cost * Math.max(1, entities / trial.entities);
    const gainMs = uncutMs - Math.max(this.#costOf(source), sumOf(pieces, this.#costOf));
    if (openMs >= trialMs.first && gainMs >= minGain * Math.min(trial.shedMs, trial.cost - trial.shedMs)) {
      splitter.amend(whole, { notBefore: undefined, failures: undefined });
    } else if (openMs >= trialMs.last || (openMs === 0 && now - trial.at >= trialMs.opening)) {
      const failures = tables.splitRules.get(whole)?.failures ?? 0;
      const waitMs = Math.min(backOffMs.max, backOffMs.first * 4 ** failures);
      splitter.amend(whole, { notBefore: now + waitMs, failures: failures + 1 });
      splitter.merge(whole, now, isOnTrial);
    } else return false;
    return true;
  }

  #merge(now: number): void {
    const { tables, splitter } = this;
    const quietSince = new Map<ActorKey, number>();
    for (const [whole, { pieces }] of tables.splits.rows) {
      const isCalm = sumOf(splitter.familyOf(whole), this.#costOf) < quietMs.family;
      const open = pieces.filter(({ phase }) => phase === 'Open');
      for (const { path, heldUntil = 0 } of open) {
        const key = pieceKey(whole, path);
        const parent = pieceKey(whole, this.#parentOf(path, open));
        const isTogether = tables.leaseOf(key).host === tables.leaseOf(parent).host;
        if (now < heldUntil || !(isCalm || isTogether || this.#costOf(key) < quietMs.piece)) continue;
        const since = this.#quietSince.get(key) ?? now;
        quietSince.set(key, since);
        if (now - since >= mergeAfterMs) splitter.merge(whole, now, (other) => other === path);
      }
    }
    this.#quietSince = quietSince;
  }

  /** The path of the piece that this one was carved out of, which is empty for the whole. */
  #parentOf(path: string, pieces: readonly PieceRow[]): string {
    const around = pieces.map((piece) => piece.path).filter((other) => other !== path && path.startsWith(other));
    return around.sort().at(-1) ?? '';
  }

  /** Forgets old failures, and containers that are gone. */
  #sweep(now: number): void {
    const { tables, splitter } = this;
    this.#sweptAt = now;
    for (const [whole, { notBefore = Infinity }] of tables.splitRules.rows) {
      if (tables.placeOf(whole)?.removed) tables.splitRules.delete(whole);
      else if (now > notBefore + backOffMs.max) splitter.amend(whole, { notBefore: undefined, failures: undefined });
    }
  }
}
