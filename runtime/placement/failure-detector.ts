import { choices, quote, SeamlineError } from '../base/error.ts';
import type { HostStatus } from '../schema/status.ts';
import type { Room, Usage } from './capacity.ts';
import type { Site } from './clusters.ts';
import type { Reign } from './release.ts';

/** Changes whenever hosts of two releases cannot work together, as when one writes journals that the other cannot read. */
export const meshProtocol = 3;

export const heartbeatMs = 200;
/** A host is given up after this many of our own heartbeats have come back without one of its. */
export const deadAfterBeats = 6;
/** The same when ours come back late or unevenly, as they do if every tick is long. */
const deadAfterUnsteadyBeats = 3 * deadAfterBeats;
const doubtedAfterBeats = 3;
const forgottenAfterBeats = 300;
/** The coordinator's word is taken for this long after it was last heard, which covers an election. */
const trustedBeats = 16;

/** A switch to another release. Containers are stopped in its last two steps. */
export interface Switch {
  readonly release: string;
  readonly step: 'reading' | 'settling' | 'stopping' | 'checking';
  /** The standby that tries the journals, once for each `round`. */
  readonly examiner: string;
  readonly round: string;
  /** The old release has no worker left. */
  readonly isUrgent: boolean;
}

export interface Heartbeat extends Omit<HostStatus, 'containers'> {
  readonly protocol: number;
  /** The latest that this host knows of. */
  readonly reign?: Reign;
  /** From a host whose release waits to take over. Its state is Joining. */
  readonly standby?: {
    readonly fits: boolean;
    readonly tried: number;
    readonly changes?: readonly string[];
    readonly refusal?: string;
  };
  /** From the coordinator's host. */
  readonly switch?: Switch;
  /** New with each start of a process. */
  readonly id: string;
  readonly hasStore: boolean;
  /** It has lost the store for long, and leaves the world to hosts that have it. */
  readonly givesWay?: boolean;
  readonly usage: Usage;
  readonly site: Site;
  /** From the coordinator's host. */
  readonly room?: Room;
  /** False for one sent early, to spread some news. */
  readonly periodic: boolean;
  /** By the host's own clock, and in mesh time. */
  readonly sentAt: number;
  readonly time: number;
  /** From the coordinator's host. It counts the containers that it has taken from failed hosts, and its planned moves. */
  readonly leading?: { readonly generation: number; readonly failovers: number; readonly moves: number };
  /** It is taking the lead, and should be left to. */
  readonly claiming: boolean;
  /** It goes to the coordinator, and not to every host. */
  readonly isQuiet?: boolean;
}

/** The coordinator's word on the quiet hosts: those that it hears, and how long ago it heard each that has left that list. */
export interface Roster {
  readonly isWhole: boolean;
  readonly vouched: readonly Heartbeat[];
  readonly left: readonly (readonly [id: string, missed: number])[];
}

export const isNewcomer = ({ state, leading }: Heartbeat): boolean => state === 'Joining' && !leading;

/**
 * Who is up, as one host hears it. Silence is counted in this host's own heartbeats as they come back from the bus,
 * so its own pause, or the bus's, makes it suspect nobody. A wrong suspicion costs a rollback, never a duplicate.
 */
export class FailureDetector {
  /** Own heartbeats that have come back promptly, in a row. */
  listened = 0;
  /** Since each was heard: `missed` counts own heartbeats that were steady in a row, and `unheard` counts all. */
  readonly #hosts = new Map<string, { beat: Heartbeat; missed: number; unheard: number }>();
  readonly #vouched = new Map<string, Heartbeat>();
  /** Own heartbeats since another host's that leads. */
  #leaderlessBeats = Infinity;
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
    let leader: Heartbeat | undefined;
    for (const { beat } of this.#hosts.values())
      if (beat.leading && beat.leading.generation > (leader?.leading!.generation ?? 0) && !this.isDead(beat.id))
        leader = beat;
    return leader;
  }

  /** Whether this host leaves it to the coordinator to hear the quiet hosts. If not, it must listen to them itself. */
  get isTrusting(): boolean {
    return this.#leaderlessBeats <= trustedBeats;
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

  missedBy(id: string): number {
    return this.#hosts.get(id)?.missed ?? deadAfterBeats;
  }

  hear(beat: Heartbeat): void {
    if (beat.sentAt < (this.beatOf(beat.id)?.sentAt ?? -Infinity)) return;
    this.#hosts.set(beat.id, { beat, missed: 0, unheard: 0 });
    const own = this.beatOf(this.self);
    if (!own || this.isNewcomer || own.leading || own.claiming) this.#leaderlessBeats = Infinity;
    else if (beat.leading) this.#leaderlessBeats = 0;
  }

  takeRoster({ isWhole, vouched, left }: Roster): void {
    if (isWhole) this.#vouched.clear();
    for (const beat of vouched) if (beat.id !== this.self) this.#vouched.set(beat.id, beat);
    for (const [id, missed] of left) {
      const host = this.#hosts.get(id);
      if (this.#vouched.delete(id) && host?.beat.isQuiet) host.missed = Math.max(host.missed, missed);
    }
    this.#trust();
  }

  /** Gives a host that is alive but held up `ms` more to be heard from. Its next heartbeat ends that. */
  excuse(id: string, ms: number): void {
    const host = this.#hosts.get(id);
    if (host && !this.isDead(id)) host.missed = host.unheard = -ms / heartbeatMs;
  }

  /** For this host's periodic heartbeats only. */
  echo(sentAt: number, now: number): void {
    const sinceLast = now - this.#echoedAt;
    if (sinceLast < heartbeatMs / 2) return;
    const isSteady = now - sentAt <= 1.5 * heartbeatMs && sinceLast <= 3 * heartbeatMs;
    this.#echoedAt = now;
    this.listened = isSteady ? this.listened + 1 : 0;
    for (const [id, host] of this.#hosts) {
      if (++host.unheard >= deadAfterUnsteadyBeats) host.missed = Math.max(host.missed, deadAfterBeats);
      // One that was given up stays so, but any other gets a full timeout again.
      host.missed = isSteady || host.missed >= deadAfterBeats ? host.missed + 1 : Math.min(0, host.missed);
      if (host.missed > forgottenAfterBeats) this.#hosts.delete(id);
    }
    if (isSteady) this.#leaderlessBeats++;
    const isSpeaking = ({ id, isQuiet, state }: Heartbeat): boolean =>
      id !== this.self && !isQuiet && state !== 'Joining' && !this.#vouched.has(id) && this.isLively(id);
    // With the coordinator and those next in line all silent, every host speaks for itself until one leads.
    if (![...this.#hosts.values()].some(({ beat }) => isSpeaking(beat))) this.#leaderlessBeats = Infinity;
    this.#trust();
  }

  #trust(): void {
    for (const [id, beat] of this.isTrusting ? this.#vouched : []) {
      const known = this.beatOf(id);
      this.#hosts.set(id, { beat: known && known.sentAt > beat.sentAt ? known : beat, missed: 0, unheard: 0 });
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
