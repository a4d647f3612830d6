import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { address } from '../../runtime/base/address.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import { add, type Vec3 } from '../../runtime/math/vector.ts';
import type { Location } from '../../runtime/schema/location.ts';
import type { MeshStatus } from '../../runtime/schema/status.ts';
import type { Ask } from '../../transport/admin/line.ts';
import { covers, regionsIn } from './regions.ts';

/** What the bots' process sends for each bot that has logged in. It is answered with a `Placing`. */
export interface Arrival {
  readonly pawn: string;
  /** Null unless it is a guest. Any other identity is the game's, and is not ours to erase. */
  readonly guest: string | null;
}

/** The bot has been sent to this point of the scope's frame. */
export interface Placing {
  readonly pawn: string;
  readonly x: number;
  readonly z: number;
}

interface Whereabouts {
  readonly position: Vec3;
  readonly location: Location;
}

export interface CrowdOrder {
  /** The pawn to gather around. */
  readonly pawn: string;
  readonly bots: number;
  readonly radius: number;
}

/** The golden angle, by which points fill a disc evenly. */
const spiralRadians = Math.PI * (3 - Math.sqrt(5));

const pollMs = 100;
/** Before each cut, so that the player sees the crowd come, and then each cut in its turn. */
const cutPauseMs = 1500;

/** Bots in a process of their own, gathered around a player. They are tidied away when that process ends. */
export class Crowd {
  /** Resolves once the land is cut, or the crowd was dismissed first. */
  readonly split: Promise<void>;
  /** Resolves once the guests are erased and the container is merging. */
  readonly gone: Promise<void>;
  readonly #arrivals: Arrival[] = [];
  #container: string | undefined;
  #isDismissed = false;

  constructor(
    private readonly ask: Ask,
    private readonly bots: ChildProcess,
    private readonly order: CrowdOrder,
    private readonly warn: (error: unknown) => void,
  ) {
    const ended = once(bots, 'close');
    bots.on('message', (arrival: Arrival) => {
      const count = this.#arrivals.push(arrival);
      this.#place(arrival, count).catch((error: unknown) => this.#isDismissed || warn(error));
    });
    this.split = Promise.race([once(bots, 'message'), ended]).then(() => this.#cutTwice());
    this.gone = Promise.allSettled([ended, this.split]).then(() => this.#tidy());
  }

  get size(): number {
    return this.#arrivals.length;
  }

  dismiss(): Promise<void> {
    this.#isDismissed = true;
    this.bots.kill();
    return this.gone;
  }

  /** It does not wait for all the bots, of which some may be in the queue of a full world. */
  async #cutTwice(): Promise<void> {
    if (this.size === 0 && !this.#isDismissed)
      throw new SeamlineError('Stopped', 'No bot could log in. The terminal of seamline dev says why.');
    for (let cuts = 0; cuts < 2 && !this.#isDismissed; cuts++) await delay(cutPauseMs).then(() => this.#cut());
  }

  #findPlayer(): Promise<Whereabouts> {
    return this.ask(address('entity', this.order.pawn), 'sys.describe') as Promise<Whereabouts>;
  }

  async #place({ pawn }: Arrival, count: number): Promise<void> {
    const { bots, radius } = this.order;
    const { location, position } = await this.#findPlayer();
    const [metres, angle] = [radius * Math.sqrt(count / bots), count * spiralRadians];
    const offset: Vec3 = [metres * Math.sin(angle), 0, metres * Math.cos(angle)];
    const localPosition = add(location.localPosition, offset);
    await this.ask(address('entity', pawn), 'sys.teleport', { location: { ...location, localPosition } });
    const [x, , z] = add(position, offset);
    this.bots.send({ pawn, x, z } satisfies Placing, () => {});
  }

  /**
   * Splits the region under the player. These hosts share one core, so a crowd that was heavy enough for the
   * coordinator to split the land by itself would only slow them all.
   */
  async #cut(): Promise<void> {
    const { location, position } = await this.#findPlayer();
    const container = (this.#container ??= location.containerId);
    const regions = regionsIn(await this.#statusOnceOpen(container), location.scopeKey);
    const region = regions.findLast((one) => one.id.split('#')[0] === container && covers(one, position));
    if (!region) return;
    await this.ask('mesh', 'sys.split', { container: region.id }).catch((error: SeamlineError) => {
      // The game keeps it whole, or it is too small.
      if (error.code !== 'NotAllowed') throw error;
    });
  }

  /** Waits for the pieces of an earlier cut. */
  async #statusOnceOpen(container: string): Promise<MeshStatus> {
    for (; ; await delay(pollMs)) {
      const status = (await this.ask('mesh', 'sys.describe')) as MeshStatus;
      const { pieces = [] } = status.containers.find(({ id }) => id === container) ?? {};
      if (this.#isDismissed || pieces.every(({ phase }) => phase === 'Open')) return status;
    }
  }

  async #tidy(): Promise<void> {
    const { warn } = this;
    const guests = this.#arrivals.flatMap(({ guest }) => guest ?? []);
    await Promise.all(
      guests.map((guest) => this.ask(address('session', guest), 'sys.erase', {}, { timeoutSeconds: 60 }).catch(warn)),
    );
    if (this.#container) await this.ask('mesh', 'sys.merge', { container: this.#container }).catch(warn);
  }
}
