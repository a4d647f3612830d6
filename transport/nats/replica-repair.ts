import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { headers, type StreamConfig, type StreamInfo } from 'nats';
import type { Entry } from '../store/store.ts';
import type { Report } from './connect.ts';
import type { JetStreamApi } from './jetstream-api.ts';
import type { JournalStream } from './journal-stream.ts';
import { holdsSameBytes, isDenied, Replicas } from './replicas.ts';
import { repairKey } from './stream-config.ts';

/** The hosts of a mesh take turns, so that no two repair at once. */
const turnMs = 10_000;
/** How often the replicas are compared while no server comes or goes. */
const routineMs = 60_000;
const maxRounds = 4;

/** Finds a follower whose copy of the stream is out of step, before it can lead, and has NATS copy it afresh. */
export class ReplicaRepair {
  readonly #replicas: Replicas;
  #lineUp: string | undefined;
  #dueAt = 0;
  #isWorking = false;

  constructor(
    private readonly api: JetStreamApi,
    private readonly stream: JournalStream,
    private readonly report: Report,
  ) {
    this.#replicas = new Replicas(api, stream.name);
  }

  /** Call it about once a second, and only while the leader's copy is known to be sound. */
  poll(info: StreamInfo): void {
    const { leader, replicas = [] } = info.cluster ?? {};
    const isHalfDone = info.config.metadata?.[repairKey] !== undefined;
    if (this.#isWorking || (replicas.length === 0 && !isHalfDone)) return;
    const lineUp = [leader, ...replicas.filter(({ current }) => current).map(({ name }) => name)].join();
    // A server that has just come back is the likeliest to be out of step.
    if (lineUp !== this.#lineUp) [this.#lineUp, this.#dueAt] = [lineUp, 0];
    if (performance.now() < this.#dueAt && !isHalfDone) return;
    this.#isWorking = true;
    void this.#work(info, isHalfDone)
      .catch(isDenied)
      .then((isDone) => {
        if (isDone) this.#dueAt = performance.now() + routineMs;
        this.#isWorking = false;
      });
  }

  /** Gives whether there is nothing more to do for now. */
  async #work({ cluster, config, ts }: StreamInfo, isHalfDone: boolean): Promise<boolean> {
    if (!(await this.#takeTurn(ts))) return false;
    if (isHalfDone) return this.#restoreCount().then(() => true);
    const { leader, replicas = [] } = cluster!;
    const offsets = await this.#offsets(replicas.filter(({ current }) => current).map(({ name }) => name));
    const [stale] = [...offsets].find(([, offset]) => offset !== 0) ?? [];
    const hasMajority = 2 * ([...offsets.values()].filter((offset) => offset === 0).length + 1) > replicas.length + 1;
    const isLongest = offsets.size === replicas.length && [...offsets.values()].every((offset) => offset <= 0);
    // With a server away, the stale one may be needed for a quorum.
    const areAllUp = replicas.every(({ current }) => current);
    if (stale === undefined || !areAllUp || !(hasMajority || isLongest)) return true;
    if ((await this.#info()).cluster?.leader !== leader) return false;
    await this.#rebuild(stale, config);
    return true;
  }

  async #takeTurn(now: string | undefined): Promise<boolean> {
    const last = await this.api.get(this.stream.name, { last_by_subj: `${this.stream.prefix}~turn` });
    if (last.error || (last.message && Date.parse(now!) - Date.parse(last.message.time) < turnMs)) return false;
    return (await this.#write('~turn', last.message?.sequence ?? 0)) !== undefined;
  }

  /** How far from the leader's sequence each follower stored one new entry. One that merely lags has not stored it. */
  async #offsets(followers: readonly string[]): Promise<Map<string, number>> {
    const offsets = new Map<string, number>();
    const probe = await this.#write('~probe');
    if (!probe) return offsets;
    const see = (name: string, entry: Entry | undefined): void => {
      if (entry && followers.includes(name) && holdsSameBytes(entry, probe))
        offsets.set(name, entry.sequence - probe.sequence);
    };
    const isEnough = (): boolean => offsets.size === followers.length;
    const start = { deliver_policy: 'last', filter_subject: `${this.stream.prefix}~probe` } as const;
    for (let round = 0; round < maxRounds && !isEnough(); round++) await this.#replicas.look(start, see, isEnough);
    return offsets;
  }

  /** Replaces the entry of that name. */
  async #write(name: string, after?: number): Promise<Entry | undefined> {
    const subject = this.stream.prefix + name;
    const bytes = randomBytes(8);
    const fence = headers();
    if (after !== undefined) fence.set('Nats-Expected-Last-Subject-Sequence', String(after));
    const reply = await this.api.request<{ seq: number }>(subject, bytes, fence);
    if (reply.error) return undefined;
    await this.api.call(`STREAM.PURGE.${this.stream.name}`, { filter: subject, keep: 1 });
    return { sequence: reply.seq, bytes };
  }

  async #rebuild(peer: string, config: StreamConfig): Promise<void> {
    const { name } = this.stream;
    const what = `The copy of the stream ${name} on the NATS server ${peer} is out of step with the others.`;
    try {
      // The note lets another host finish, and shows that this one may, before anything is taken away.
      await this.#update({ ...config, metadata: { ...config.metadata, [repairKey]: String(config.num_replicas) } });
      // With no spare server, NATS removes the peer and answers that it found no other.
      await this.api.call(`STREAM.PEER.REMOVE.${name}`, { peer });
    } catch (error) {
      if (!isDenied(error)) throw error;
      const message = `${what} This user may not have it copied afresh. See "A stale replica" in docs/deployment.md.`;
      return this.report({ level: 'error', address: 'mesh', message });
    }
    this.report({ level: 'warn', address: 'mesh', message: `${what} It is being copied afresh. Nothing was lost.` });
    for (
      let tries = 0;
      tries < 50 && (await this.#info()).cluster?.replicas?.some((each) => each.name === peer);
      tries++
    )
      await delay(100);
    await this.#restoreCount();
  }

  /** NATS adds a peer only when the number of replicas rises, so the number first falls to what is left. */
  async #restoreCount(): Promise<void> {
    const { config, cluster } = await this.#info();
    const { [repairKey]: wanted, ...metadata } = config.metadata ?? {};
    if (wanted === undefined) return;
    const left = (cluster?.replicas?.length ?? 0) + 1;
    if (left < config.num_replicas) await this.#update({ ...config, num_replicas: left });
    await this.#update({ ...config, num_replicas: Number(wanted), metadata });
  }

  async #info(): Promise<StreamInfo> {
    const reply = await this.api.call<StreamInfo>(`STREAM.INFO.${this.stream.name}`);
    if (reply.error || !reply.cluster?.leader) throw new Error('JetStream is electing a leader.');
    return reply;
  }

  async #update(config: StreamConfig): Promise<void> {
    const { error } = await this.api.call(`STREAM.UPDATE.${this.stream.name}`, config);
    if (error) throw new Error(error.description);
  }
}
