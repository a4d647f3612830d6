import type { ActorKey } from '../base/actor-key.ts';
import { choices, quote, SeamlineError } from '../base/error.ts';
import type { HostStatus } from '../schema/status.ts';

/** Changes whenever hosts of two releases cannot work together, as when one writes journals that the other cannot read. */
export const meshProtocol = 3;

export const heartbeatMs = 200;
/** A host is given up after this many of our own heartbeats have come back without one of its. */
export const deadAfterBeats = 6;
const doubtedAfterBeats = 3;
const forgottenAfterBeats = 300;

export interface Heartbeat extends Omit<HostStatus, 'containers'> {
  readonly protocol: number;
  /** Hashes of the parts of the world that hosts must agree on, by the part's name. */
  readonly world: Readonly<Record<string, string>>;
  /** New with each start of a process. */
  readonly id: string;
  readonly hasStore: boolean;
  /** False for one sent early, to spread some news. */
  readonly periodic: boolean;
  /** By the host's own clock, and in mesh time. */
  readonly sentAt: number;
  readonly time: number;
  /** From the coordinator's host: the latest placement update that it has published. */
  readonly leading?: { readonly generation: number; readonly number: number };
  /** It is taking the lead, and should be left to. */
  readonly claiming: boolean;
  /** The highest lease epoch that it has acted on. */
  readonly epoch: number;
  /** Its containers that are not running. */
  readonly starting: readonly ActorKey[];
  /** Those that have always-relevant entities. */
  readonly beacons: readonly ActorKey[];
  /** Those whose instance is not in use. */
  readonly idle: readonly ActorKey[];
}

export const isNewcomer = ({ state, leading }: Heartbeat): boolean => state === 'Joining' && !leading;

/**
 * Who is up, as one host hears it. Silence is counted in this host's own heartbeats as they come back from the bus,
 * so its own pause, or the bus's, makes it suspect nobody. A wrong suspicion costs a rollback, never a duplicate.
 */
export class FailureDetector {
  /** Own heartbeats that have come back promptly, in a row. */
  listened = 0;
  readonly #hosts = new Map<string, { beat: Heartbeat; missed: number; starting?: ReadonlySet<ActorKey> }>();
  #echoedAt = -Infinity;

  /** `unheardBeats` is how long to listen before giving up a host that has never been heard. */
  constructor(
    private readonly self: string,
    private readonly unheardBeats: number,
  ) {}

  /** Whether this host has yet to be let in. */
  get isNewcomer(): boolean {
    const own = this.beatOf(this.self);
    return !own || isNewcomer(own);
  }

  /**
   * In the order of their names. To the members, a newcomer does not count while a member or an earlier newcomer has
   * its name. If that one has crashed, it is soon given up.
   */
  get alive(): Heartbeat[] {
    const heard = [...this.#hosts.values()].map(({ beat }) => beat).filter(({ id }) => !this.isDead(id));
    const mustWait = (beat: Heartbeat, index: number): boolean =>
      isNewcomer(beat) && heard.some((other, at) => other.name === beat.name && (at < index || !isNewcomer(other)));
    const beats = this.isNewcomer ? heard : heard.filter((beat, index) => !mustWait(beat, index));
    return beats.sort((a, b) => (a.name + a.id < b.name + b.id ? -1 : 1));
  }

  /** The other hosts that are fit to be handed something. */
  get peers(): Heartbeat[] {
    return this.alive.filter(({ id }) => id !== this.self && this.isLively(id));
  }

  get leader(): Heartbeat | undefined {
    const leaders = this.alive.filter(({ leading }) => leading);
    return leaders.sort((a, b) => b.leading!.generation - a.leading!.generation)[0];
  }

  /** The containers that have always-relevant entities. */
  get beacons(): ActorKey[] {
    const keys: ActorKey[] = [];
    for (const { beat } of this.#hosts.values())
      if (beat.beacons.length > 0 && !this.isDead(beat.id)) keys.push(...beat.beacons);
    return keys;
  }

  has(id: string): boolean {
    return this.alive.some((beat) => beat.id === id);
  }

  /** For a name that a user gave. */
  named(name: string): Heartbeat {
    const { alive } = this;
    const host = alive.findLast((beat) => beat.name === name);
    if (host) return host;
    throw new SeamlineError('NotFound', `There is no host ${quote(name)}. ${choices(alive.map((beat) => beat.name))}`);
  }

  beatOf(id: string): Heartbeat | undefined {
    return this.#hosts.get(id)?.beat;
  }

  /** Whether the host has said that it runs the container under the lease with this epoch. */
  isRunning(id: string, key: ActorKey, epoch: number): boolean {
    const host = this.#hosts.get(id);
    if (!host || host.beat.epoch < epoch || this.isDead(id)) return false;
    // While a world starts, this is asked for each container, of a list that has every container.
    return !(host.starting ??= new Set(host.beat.starting)).has(key);
  }

  hear(beat: Heartbeat): void {
    if (beat.sentAt >= (this.beatOf(beat.id)?.sentAt ?? -Infinity)) this.#hosts.set(beat.id, { beat, missed: 0 });
  }

  /** Gives a host that is alive but held up `ms` more to be heard from. Its next heartbeat ends that. */
  excuse(id: string, ms: number): void {
    const host = this.#hosts.get(id);
    if (host && !this.isDead(id)) host.missed = -ms / heartbeatMs;
  }

  /** For this host's periodic heartbeats only. */
  echo(sentAt: number, now: number): void {
    const sinceLast = now - this.#echoedAt;
    if (sinceLast < heartbeatMs / 2) return;
    const isSteady = now - sentAt <= 1.5 * heartbeatMs && sinceLast <= 3 * heartbeatMs;
    this.#echoedAt = now;
    this.listened = isSteady ? this.listened + 1 : 0;
    for (const [id, host] of this.#hosts) {
      // One that was given up stays so, but any other gets a full timeout again.
      host.missed = isSteady || host.missed >= deadAfterBeats ? host.missed + 1 : Math.min(0, host.missed);
      if (host.missed > forgottenAfterBeats) this.#hosts.delete(id);
    }
  }

  /** Whether any host has lately gone silent without saying that it stopped. */
  get hasLostHosts(): boolean {
    return [...this.#hosts.values()].some(({ beat }) => beat.state !== 'Stopped' && this.isDead(beat.id));
  }

  /** Whether this host's own heartbeats have stopped coming back. */
  isDeaf(now: number): boolean {
    return now - this.#echoedAt > 3 * heartbeatMs;
  }

  isDead(id: string): boolean {
    const host = this.#hosts.get(id);
    if (!host) return id !== this.self && this.listened >= this.unheardBeats;
    return host.beat.state === 'Stopped' || host.missed >= deadAfterBeats;
  }

  /** Stricter than not being dead: fit to be handed something. */
  isLively(id: string): boolean {
    const host = this.#hosts.get(id);
    return host !== undefined && host.missed <= doubtedAfterBeats && host.beat.state !== 'Stopped';
  }
}
