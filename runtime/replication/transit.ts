import type { ActorKey } from '../base/actor-key.ts';
import { handoverSeconds, type InFlight, type News, type PacketHeader, transitTicks } from './packet.ts';

interface Destinations {
  readonly streams: ReadonlyMap<ActorKey, unknown>;
  readonly lapses: ReadonlyMap<ActorKey, number>;
}

/**
 * Whether entities that have left one container may be in no stream on this host. A host keeps the replicas of those that
 * it sees leave for a container that it watches, for `handoverSeconds`. It lacks those that left for one that it did not watch,
 * or before its snapshot. It may lack those that a destination had taken in before its stream lapsed, as at a restart.
 */
export class Transit {
  /** Its ticks are by the container's count, as the next two are. */
  #inFlight: InFlight | undefined;
  #snapshotTick = -Infinity;
  /** By destination: when an entity last left that is still in flight, and whose replica was not kept. */
  readonly #dropped = new Map<ActorKey, number>();
  /** By this host's count: when those that have arrived are sure to be in their destination's stream. */
  #wholeAtTick = 0;

  constructor(
    private readonly tickRate: number,
    private readonly destinations: Destinations,
  ) {}

  /** Call it for each packet. */
  hear({ type, tick }: PacketHeader, news: News | undefined, nowTick: number): void {
    const inFlight = news?.inFlight;
    let isArriving = news?.isSending === true;
    for (const to in this.#inFlight) isArriving ||= inFlight?.[to] !== this.#inFlight[to] && this.#lacks(to, nowTick);
    if (isArriving) this.#wholeAtTick = nowTick + 1 + transitTicks(this.tickRate);
    this.#inFlight = inFlight;
    if (type === 'snapshot') this.#snapshotTick = tick;
    if (this.#dropped.size > 0)
      for (const [to, leftAt] of this.#dropped) if (leftAt < (inFlight?.[to] ?? Infinity)) this.#dropped.delete(to);
  }

  dropped(to: ActorKey, tick: number): void {
    if (tick >= (this.#inFlight?.[to] ?? Infinity)) this.#dropped.set(to, tick);
  }

  /** With `isWanted`, an entity that is still in flight counts only if that picks its destination. */
  hidesAny(nowTick: number, isWanted?: (to: ActorKey) => boolean): boolean {
    if (nowTick < this.#wholeAtTick) return true;
    for (const to in this.#inFlight) if (this.#lacks(to, nowTick) && (isWanted?.(to) ?? true)) return true;
    return false;
  }

  #lacks(to: ActorKey, nowTick: number): boolean {
    const since = this.#inFlight![to];
    const { streams, lapses } = this.destinations;
    if (since <= this.#snapshotTick || nowTick >= since + handoverSeconds * this.tickRate) return true;
    // A destination that nobody here watches must be fetched before any query can reach it.
    return streams.has(to) && (since <= (lapses.get(to) ?? -Infinity) || this.#dropped.has(to));
  }
}
