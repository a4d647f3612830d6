import { staticRangeOf } from '../../runtime/interest/reach.ts';
import { facesInSight } from '../../runtime/interest/windows.ts';
import { distance, type Vec3 } from '../../runtime/math/vector.ts';
import type { Wanted } from '../../runtime/simulation/ports.ts';
import type { Face } from '../../runtime/topology/face.ts';
import type { ScopeMap } from '../../runtime/topology/scope-layout.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'game' | 'placement' | 'replicas'>;

/** Streams are subscribed to this far beyond the view, so that they are in step before anything in them is due. */
const streamMarginMetres = 16;
const replanMs = 1000;

/** What the streams were last worked out from. */
interface Plan {
  readonly at: Vec3;
  readonly scopeKey: string;
  readonly map: ScopeMap;
  readonly splits: number;
  readonly hadAlwaysRelevant: boolean;
  until: number;
}

/** The streams and the portal faces around a point that a client sees from. */
export class Vicinity {
  streams: Wanted = new Map();
  faces: readonly Face[] = [];
  readonly #radius: number;
  #plan: Plan | undefined;
  #addedVersion = 0;

  constructor(private readonly context: Context) {
    const { interest, kinds } = context.game.world;
    const furthest = Math.max(interest.viewRadius, ...[...kinds.values()].map(({ viewRadius = 0 }) => viewRadius));
    this.#radius = Math.max(furthest + interest.exitMargin, staticRangeOf(context.game.world)) + streamMarginMetres;
  }

  /**
   * Works them out again if the eye has gone far enough, or long enough, to matter. Returns whether the streams have
   * changed, or with `isAnyPlanNews`, whether they were worked out.
   */
  replan(scopeKey: string, eye: Vec3, now: number, isAnyPlanNews = false): boolean {
    const plan = this.#plan;
    const { placement, replicas } = this.context;
    const splits = placement.splits.version;
    const isNear =
      plan?.scopeKey === scopeKey &&
      plan.splits === splits &&
      distance(plan.at, eye) < streamMarginMetres / 2 &&
      !this.#haveFacesChanged(plan);
    if (isNear && now < plan.until) return false;
    const map = placement.scope(scopeKey);
    const alwaysRelevant = placement.alwaysRelevantIn(scopeKey);
    if (isNear && map === plan.map && alwaysRelevant.length === 0 && !plan.hadAlwaysRelevant) {
      plan.until = now + replanMs;
      return false;
    }
    this.#plan = {
      at: eye,
      scopeKey,
      until: now + replanMs,
      map,
      splits,
      hadAlwaysRelevant: alwaysRelevant.length > 0,
    };
    this.faces = facesInSight(placement, replicas, scopeKey, eye, streamMarginMetres);
    const streams: Wanted = new Map(this.faces.map(({ portal }) => [portal.place.key, false]));
    for (const { key } of placement.around(scopeKey, eye, this.#radius)) streams.set(key, true);
    for (const key of alwaysRelevant) streams.set(key, true);
    const isSame =
      streams.size === this.streams.size && [...streams].every(([key, keep]) => this.streams.get(key) === keep);
    if (!isSame) this.streams = streams;
    return !isSame || isAnyPlanNews;
  }

  /** The same, from where the eye last was. */
  replanInPlace(now: number): boolean {
    return this.#plan !== undefined && this.replan(this.#plan.scopeKey, this.#plan.at, now);
  }

  #haveFacesChanged({ scopeKey, at }: Plan): boolean {
    const { placement, replicas } = this.context;
    if (this.#addedVersion === placement.added.version) return false;
    this.#addedVersion = placement.added.version;
    const faces = facesInSight(placement, replicas, scopeKey, at, streamMarginMetres);
    return faces.length !== this.faces.length || faces.some((face, index) => face !== this.faces[index]);
  }
}
