import type { Mirror } from '../../runtime/replication/mirror.ts';
import type { Packet } from '../../runtime/replication/packet.ts';
import { coastSeconds } from '../../runtime/replication/track.ts';
import type { Station } from '../host/station.ts';

/** A frame that has waited this long for a stream goes at the next tick. A client keeps about as much in hand. */
const patienceMs = 90;

interface Frame {
  readonly tick: number;
  readonly startedAt: number;
}

/**
 * Keeps frames and streams in step, so that each frame shows its own tick whichever host is late: a frame waits for
 * the packets of its tick, and packets wait for the frames before theirs. A slow stream never costs a frame.
 */
export class Pacer {
  readonly #station: Station;
  readonly #hasClients: () => boolean;
  readonly #write: (tick: number) => void;
  /** Ticks that have run, and whose frames are unwritten. */
  readonly #due: Frame[] = [];
  /** The streams that the first of those waits for. */
  #awaited: Set<Mirror> | undefined;
  #early: (readonly [Mirror, Packet])[] = [];
  /** The tick of the next frame. */
  #next = Infinity;

  constructor(station: Station, hasClients: () => boolean, write: (tick: number) => void) {
    this.#station = station;
    this.#hasClients = hasClients;
    this.#write = write;
  }

  /** Call it when the containers have ticked. Their packets are on their way, and come first. */
  expect(startedAt: number): void {
    const { loop, clock } = this.#station;
    this.#due.push({ tick: loop.tick, startedAt });
    this.#moveOn(this.#due[0].tick);
    clock.soon(this.#advance);
  }

  take(mirror: Mirror, packet: Packet): void {
    const ahead = packet.header.tick - this.#next;
    if (ahead > 0) {
      const mayWait = this.#hasClients() && ahead <= coastSeconds * this.#station.game.world.tickRate;
      if (mayWait) return void this.#early.push([mirror, packet]);
      // It must not overtake the rest of its stream.
      this.#release(Infinity);
    }
    this.#station.watches.apply(mirror, packet);
    const awaited = this.#awaited;
    if (awaited && !this.#isAwaited(mirror) && awaited.delete(mirror) && awaited.size === 0) this.#advance();
  }

  stop(): void {
    this.#due.length = 0;
    this.#awaited = undefined;
    this.#moveOn(Infinity);
  }

  readonly #advance = (): void => {
    const { clock, meter } = this.#station;
    while (this.#due.length > 0) {
      const { tick, startedAt } = this.#due[0];
      this.#awaited = this.#hasClients() && clock.now() - startedAt < patienceMs ? this.#laggards() : undefined;
      if (this.#awaited) return;
      this.#due.shift();
      this.#write(tick);
      meter.tick?.(tick, clock.now() - startedAt);
      this.#moveOn(this.#due[0]?.tick ?? tick + 1);
    }
  };

  #laggards(): Set<Mirror> | undefined {
    let laggards: Set<Mirror> | undefined;
    for (const mirror of this.#station.scene.mirrors.values()) {
      if (this.#isAwaited(mirror)) (laggards ??= new Set()).add(mirror);
    }
    return laggards;
  }

  /** A stream that is too far behind to come in time holds nothing up. */
  #isAwaited({ moving, tick, place }: Mirror): boolean {
    if (!moving || tick >= this.#next) return false;
    const { game, watches } = this.#station;
    return this.#next - tick <= Math.ceil((patienceMs * game.world.tickRate) / 1000) && watches.isHeard(place.key);
  }

  #moveOn(next: number): void {
    this.#next = next;
    this.#release(next);
  }

  #release(untilTick: number): void {
    const early = this.#early;
    if (early.length === 0) return;
    this.#early = early.filter(([, { header }]) => header.tick > untilTick);
    for (const [mirror, packet] of early)
      if (packet.header.tick <= untilTick) this.#station.watches.apply(mirror, packet);
  }
}
