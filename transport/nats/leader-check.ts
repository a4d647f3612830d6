import type { Entry } from '../store/store.ts';
import type { JetStreamApi } from './jetstream-api.ts';
import type { StreamSetup } from './journal-stream.ts';
import { holdsSameBytes, isDenied, Replicas } from './replicas.ts';
import type { Group, StreamProbe } from './stream-probe.ts';

/** What a follower has where the leader put a barrier: that barrier, something else, or nothing so far. */
type Standing = 'same' | 'ahead' | 'behind';
type Standings = Map<string, Standing>;

const maxRounds = 3;
const complaintGapMs = 30_000;

const named = (standings: Standings, wanted: Standing): string[] =>
  [...standings].filter(([, standing]) => standing === wanted).map(([name]) => name);

/**
 * A NATS server that is killed can come back with a copy of the stream that falls out of step, and still be elected.
 * This keeps a process from going on from such a leader. Each method rejects if it must not go on yet.
 */
export class LeaderCheck {
  readonly #replicas: Replicas;
  /** Those found to lack a mark, since the process last went on. */
  readonly #lacking = new Set<string>();
  #approved: string | undefined;
  #mayLook = true;
  #quietUntil = 0;

  constructor(
    private readonly api: JetStreamApi,
    private readonly probe: StreamProbe,
    private readonly setup: StreamSetup,
  ) {
    this.#replicas = new Replicas(api, probe.name);
  }

  isApproved({ leader, followers }: Group): boolean {
    return followers.length === 0 || leader === this.#approved;
  }

  /** For a leader that has every mark. A process with none has only the followers to go by, so it waits for them. */
  async approve(group: Group, barrier: Entry | undefined, hasMarks: boolean): Promise<void> {
    const { leader, followers } = group;
    if (barrier && followers.length > 0 && !(hasMarks && this.isApproved(group))) {
      const hasMajority = (found: Standings): boolean => 2 * (named(found, 'same').length + 1) > followers.length + 1;
      const standings = await this.#compare(group, barrier, hasMarks ? 1 : maxRounds, hasMajority);
      if (this.#mayLook && !hasMajority(standings)) {
        const ahead = named(standings, 'ahead').filter((name) => !this.#lacking.has(name));
        if (ahead.length > 0) throw await this.#depose(group, `lacks entries that ${ahead.join(' and ')} holds`);
        const silent = followers.filter((name) => !standings.has(name));
        if (!hasMarks && silent.length > 0)
          throw new Error(`The copy of the journals on ${leader} cannot be compared with ${silent.join(' or ')} yet.`);
      }
    }
    this.#approved = leader;
    this.#lacking.clear();
  }

  /** For a leader that lacks a mark. It resolves once every replica is known to lack one, so the entries are truly lost. */
  async confirmLoss(group: Group, barrier: Entry | undefined): Promise<void> {
    const { leader, followers } = group;
    if (leader === undefined || followers.length === 0) return;
    this.#approved = undefined;
    const unknown = (found: Standings): string[] =>
      followers.filter((name) => !this.#lacking.has(name) && found.get(name) !== 'same');
    const isClear = (found: Standings): boolean => unknown(found).length === 0 || named(found, 'ahead').length > 0;
    const standings: Standings = barrier ? await this.#compare(group, barrier, maxRounds, isClear) : new Map();
    await this.#checkStillLeads(group);
    for (const name of [leader, ...named(standings, 'same')]) this.#lacking.add(name);
    const others = unknown(standings);
    if (others.length > 0)
      throw await this.#depose(group, `lacks acknowledged entries, which ${others.join(' or ')} may still hold`);
    this.#lacking.clear();
  }

  async #compare(group: Group, barrier: Entry, rounds: number, isEnough: (found: Standings) => boolean) {
    const standings: Standings = new Map();
    const see = (name: string, entry: Entry | undefined): void => {
      if (!group.followers.includes(name)) return;
      if (entry)
        standings.set(name, entry.sequence === barrier.sequence && holdsSameBytes(entry, barrier) ? 'same' : 'ahead');
      else if (!standings.has(name)) standings.set(name, 'behind');
    };
    const start = { deliver_policy: 'by_start_sequence', opt_start_seq: barrier.sequence } as const;
    for (let round = 0; round < rounds && this.#mayLook && !isEnough(standings); round++) {
      // The connection reports a permission that is missing.
      await this.#replicas.look(start, see, () => isEnough(standings)).catch(() => (this.#mayLook = false));
    }
    return standings;
  }

  /** Otherwise what was found may be of another leader, and a sound one would be blamed. */
  async #checkStillLeads({ leader }: Group): Promise<void> {
    if ((await this.probe.inspect(false)).leader !== leader) throw new Error('JetStream has a new leader. Try again.');
  }

  async #depose(group: Group, fault: string): Promise<Error> {
    await this.#checkStillLeads(group);
    const what = `The NATS server ${group.leader} leads the stream ${this.probe.name}, but ${fault}.`;
    const byHand = `${what} Have it step down: nats stream cluster step-down ${this.probe.name}`;
    if (this.setup.access === 'read') return new Error(byHand);
    const message = await this.api.call(`STREAM.LEADER.STEPDOWN.${this.probe.name}`).then(
      () => `${what} Nothing is written under it, and it is asked to step down. Keep every NATS server running.`,
      (error: unknown) => (isDenied(error) ? byHand : what),
    );
    if (performance.now() >= this.#quietUntil) {
      this.#quietUntil = performance.now() + complaintGapMs;
      this.setup.report({ level: 'warn', address: 'mesh', message });
    }
    return new Error(message);
  }
}
