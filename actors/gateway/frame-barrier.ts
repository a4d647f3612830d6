import type { Packet } from '../../runtime/replication/packet.ts';
import type { StreamReplica } from '../../runtime/replication/stream-replica.ts';
import { coastSeconds } from '../../runtime/replication/track.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'game' | 'clock' | 'meter' | 'loop' | 'replicas' | 'subscriptions'>;

/** A frame that has waited this long for a stream goes at the next tick. A client buffers about as much. */
const patienceMs = 90;

interface Frame {
  readonly tick: number;
  readonly startedAt: number;
}

/**
 * Keeps frames and streams in step, so that each frame shows its own tick whichever host is late: a frame waits for
 * the packets of its tick, and packets wait for the frames before theirs. A slow stream never costs a frame.
 */
export class FrameBarrier {
  /** Ticks that have run, and whose frames are unwritten. */
  readonly #due: Frame[] = [];
  /** The streams that the first of those waits for. */
  #awaited: Set<StreamReplica> | undefined;
  #early: (readonly [StreamReplica, Packet])[] = [];
  /** The tick of the next frame. */
  #next = Infinity;

  constructor(
    private readonly context: Context,
    private readonly hasClients: () => boolean,
    private readonly write: (tick: number) => void,
  ) {}

  /** Call it when the containers have ticked. Their packets are on their way, and come first. */
  expect(startedAt: number): void {
    const { loop, clock } = this.context;
    this.#due.push({ tick: loop.tick, startedAt });
    this.#moveOn(this.#due[0].tick);
    clock.soon(this.#advance);
  }

  take(stream: StreamReplica, packet: Packet): void {
    const ahead = packet.header.tick - this.#next;
    if (ahead > 0) {
      const mayWait = this.hasClients() && ahead <= coastSeconds * this.context.game.world.tickRate;
      if (mayWait) return void this.#early.push([stream, packet]);
      // It must not overtake the rest of its stream.
      this.#release(Infinity);
    }
    this.context.subscriptions.apply(stream, packet);
    const awaited = this.#awaited;
    if (awaited && !this.#isAwaited(stream) && awaited.delete(stream) && awaited.size === 0) this.#advance();
  }

  stop(): void {
    this.#due.length = 0;
    this.#awaited = undefined;
    this.#moveOn(Infinity);
  }

  readonly #advance = (): void => {
    const { clock, meter } = this.context;
    while (this.#due.length > 0) {
      const { tick, startedAt } = this.#due[0];
      this.#awaited = this.hasClients() && clock.now() - startedAt < patienceMs ? this.#laggards() : undefined;
      if (this.#awaited) return;
      this.#due.shift();
      this.write(tick);
      meter.tick?.(tick, clock.now() - startedAt);
      this.#moveOn(this.#due[0]?.tick ?? tick + 1);
    }
  };

  #laggards(): Set<StreamReplica> | undefined {
    let laggards: Set<StreamReplica> | undefined;
    for (const stream of this.context.replicas.streams.values()) {
      if (this.#isAwaited(stream)) (laggards ??= new Set()).add(stream);
    }
    return laggards;
  }

  /** A stream that is too far behind to come in time holds nothing up. */
  #isAwaited({ moving, tick, place }: StreamReplica): boolean {
    if (!moving || tick >= this.#next) return false;
    const { game, subscriptions } = this.context;
    return (
      this.#next - tick <= Math.ceil((patienceMs * game.world.tickRate) / 1000) && subscriptions.isHeard(place.key)
    );
  }

  #moveOn(next: number): void {
    this.#next = next;
    this.#release(next);
  }

  #release(untilTick: number): void {
    const early = this.#early;
    if (early.length === 0) return;
    this.#early = early.filter(([, { header }]) => header.tick > untilTick);
    for (const [stream, packet] of early)
      if (packet.header.tick <= untilTick) this.context.subscriptions.apply(stream, packet);
  }
}
