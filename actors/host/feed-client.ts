import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { take } from '../../runtime/base/first-batch.ts';
import { Pipe } from '../../runtime/messaging/pipe.ts';
import { type FeedPacket, pageItems, type Report, type Status, type Update } from '../../runtime/placement/feed.ts';
import { coalesce } from '../shared/coalesce.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'id' | 'clock' | 'detector' | 'placement' | 'placementChanged' | 'request'>;

export interface StatusSource {
  /** The containers whose statuses the coordinator has yet to be told. */
  readonly untold: Set<ActorKey>;
  statusOf(key: ActorKey): Status;
  /** For a coordinator that knows nothing of this host. */
  retell(): void;
}

/** A host's end of the feed: it says what it reads and how its containers are, and keeps its placement view in step. */
export class FeedClient {
  readonly flushSoon: () => void;
  #pipe: Pipe<Report, Update> | undefined;
  #generation = 0;
  #session = 0;
  #version = -1;
  #isNew = false;
  #hasShared = false;

  constructor(
    private readonly context: Context,
    private readonly statuses: StatusSource,
  ) {
    context.placement.interests.changed = this.flushSoon = coalesce(context.clock, () => this.#flush());
  }

  /** Whether the placement view has the shared sheet from the coordinator that now leads. */
  get hasPlacement(): boolean {
    return this.#hasShared && this.#generation === this.context.detector.leader?.leading?.generation;
  }

  /** Call it for each heartbeat of the coordinator. */
  hearLeader(generation: number): void {
    if (generation > this.#generation) this.#begin(generation);
  }

  receive({ generation, session, packet }: FeedPacket<Update>): void {
    if (generation !== this.#generation) return;
    if (!packet) return this.#begin(generation);
    if (session !== this.#session) return;
    this.#pipe?.receive(packet);
    this.flushSoon();
  }

  /** Call it once a heartbeat. */
  poll(): void {
    this.#pipe?.poll();
  }

  stop(): void {
    this.#pipe = undefined;
    this.#generation = Infinity;
  }

  #begin(generation: number): void {
    const { id, placement, request } = this.context;
    const session = ++this.#session;
    this.#generation = generation;
    this.#isNew = true;
    this.#hasShared = false;
    this.#pipe = new Pipe(
      (packet) => request({ type: 'feed', host: id, generation, session, packet }),
      (update) => this.#apply(update),
    );
    placement.interests.retell();
    this.statuses.retell();
    this.flushSoon();
  }

  #apply(update: Update): void {
    const { detector, placement, placementChanged } = this.context;
    if (update.roster) return detector.takeRoster(update.roster);
    // A page with no version leaves the shared sheet half updated, so a new coordinator must send all of it.
    this.#version = update.version ?? -1;
    this.#hasShared ||= update.version !== undefined;
    placementChanged.tell(placement.update(update));
  }

  #flush(): void {
    const { untold } = this.context.placement.interests;
    while (this.#pipe?.hasRoom && (this.#isNew || untold.size + this.statuses.untold.size > 0)) {
      const topics = take(untold, pageItems);
      const keys = take(this.statuses.untold, pageItems);
      for (const [topic] of topics) untold.delete(topic);
      for (const key of keys) this.statuses.untold.delete(key);
      const [follow, unfollow] = [true, false].map((is) =>
        topics.flatMap(([topic, wants]) => (wants === is ? topic : [])),
      );
      const statuses = keys.map((key) => this.statuses.statusOf(key));
      this.#pipe.send({ follow, unfollow, statuses, ...(this.#isNew && { version: this.#version }) });
      this.#isNew = false;
    }
  }
}
