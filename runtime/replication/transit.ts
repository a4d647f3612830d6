import type { ActorKey } from '../base/actor-key.ts';
import { handoverSeconds, type News, type PacketHeader, transitTicks } from './packet.ts';

/**
 * Whether entities that have left one container may be in no stream on this host. A host keeps the replicas of those that
 * it sees leave for a container that it watches. It lacks those that left before its snapshot, or for one that it did not.
 */
export class Transit {
  #wholeAtTick = 0;
  /** By the container's count, as the next two are: when the first entity left that has yet to arrive. */
  #inFlightSince = Infinity;
  #snapshotTick = -Infinity;
  /** By destination: when an entity last left that is still in flight, and whose replica was not kept. */
  readonly #dropped = new Map<ActorKey, number>();

  constructor(
    private readonly tickRate: number,
    private readonly watched: ReadonlyMap<ActorKey, unknown>,
  ) {}

  /** Call it for each packet. */
  hear({ type, tick }: PacketHeader, news: News | undefined, nowTick: number): void {
    const wasHiding = this.#awaitsArrival(nowTick);
    this.#inFlightSince = news?.inFlightSince ?? Infinity;
    if (type === 'snapshot') this.#snapshotTick = tick;
    if (this.#dropped.size > 0)
      for (const [to, leftAt] of this.#dropped) if (leftAt < this.#inFlightSince) this.#dropped.delete(to);
    if (news?.isSending || wasHiding) this.#wholeAtTick = nowTick + 1 + transitTicks(this.tickRate);
  }

  dropped(to: ActorKey, tick: number): void {
    if (tick >= this.#inFlightSince) this.#dropped.set(to, tick);
  }

  hidesAny(nowTick: number): boolean {
    return nowTick < this.#wholeAtTick || this.#awaitsArrival(nowTick);
  }

  /** It gives up when a replica that was kept would be removed. */
  #awaitsArrival(nowTick: number): boolean {
    const since = this.#inFlightSince;
    if (since === Infinity || nowTick > since + handoverSeconds * this.tickRate) return false;
    return since <= this.#snapshotTick || [...this.#dropped.keys()].some((to) => this.watched.has(to));
  }
}
