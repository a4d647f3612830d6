import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import { type Clock, sleep } from '../../transport/clock/clock.ts';
import { type Pulse, pulseMs } from './protocol.ts';

/** What a fleet needs of a host process. */
export interface Member {
  readonly name: string;
  readonly joined: Promise<void>;
  /** Gives what ended it, or nothing if it drained. */
  readonly ended: Promise<string | undefined>;
  readonly pulse: Pulse;
  stop(): Promise<unknown>;
}

export interface FleetOptions<M> {
  readonly size: number;
  readonly clock: Clock;
  readonly spawn: () => M;
  readonly log: (level: 'info' | 'error', message: string) => void;
}

const firstBackoffMs = 250;
const maxBackoffMs = 10_000;
/** A host that has served for this long was not in a crash loop. */
const steadyMs = 10_000;
const maxFailedStarts = 5;
/** Standbys that no switch has come for by then are waiting for other machines, or for the old hosts to drain. */
const standbyPulses = 6;

/** Keeps a number of host processes running, and replaces them all on request. */
export class Fleet<M extends Member> {
  /** Those that are starting or draining too. */
  readonly members = new Set<M>();
  /** Rejects if no host is left and none can be started. */
  readonly failed: Promise<never>;
  /** Hosts that died or froze. */
  deaths = 0;
  readonly #joined = new Set<M>();
  #fail!: (error: Error) => void;
  /** Only the hosts of the latest generation are replaced when they end. */
  #generation = 0;
  #turn: Promise<unknown> = Promise.resolve();
  #nextRestart: Promise<string[]> | undefined;
  #isStopped = false;

  constructor(private readonly options: FleetOptions<M>) {
    this.failed = new Promise((_, reject) => (this.#fail = reject));
    this.failed.catch(() => {});
  }

  /** Resolves once every host has joined. */
  async start(): Promise<void> {
    await (this.#turn = this.#replaceAll());
  }

  /**
   * Starts new hosts, and drains the old ones once all the new have joined. Gives the new ones' names.
   * Requests that come during one restart share the next, since the code may have changed again.
   */
  restart(): Promise<string[]> {
    const { log } = this.options;
    const run = async (): Promise<string[]> => {
      this.#nextRestart = undefined;
      log('info', 'Starting new hosts to replace those that are running.');
      try {
        const names = await this.#replaceAll();
        log('info', `The restart is done. The hosts are now ${names.join(', ')}.`);
        return names;
      } catch (error) {
        if (this.#isStopped) throw new SeamlineError('Stopped', 'The hosts were stopped during the restart.');
        const message = `The restart was given up, and the old hosts play on. A new one did not start: ${messageOf(error)}`;
        log('error', message);
        throw new SeamlineError('Refused', message);
      }
    };
    return (this.#nextRestart ??= this.#turn = this.#turn.then(run, run));
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#drain([...this.members]);
  }

  async #replaceAll(): Promise<string[]> {
    const fresh: M[] = [];
    try {
      while (fresh.length < this.options.size) fresh.push(this.#spawn());
      await Promise.all(fresh.map(({ joined }) => joined));
      await this.#awaitSwitch(fresh);
    } catch (error) {
      await Promise.all(fresh.map((member) => member.stop()));
      throw error;
    }
    const generation = ++this.#generation;
    for (const member of fresh) void this.#keep(member, () => !this.#isStopped && generation === this.#generation);
    await this.#drain([...this.members].filter((member) => !fresh.includes(member)));
    return fresh.map(({ name }) => name);
  }

  /** With a patch, the old hosts must be there to play on until its last check has passed. */
  async #awaitSwitch(fresh: readonly M[]): Promise<void> {
    let refusal: string | undefined;
    for (const { ended } of fresh) void ended.then((fault) => (refusal ??= fault));
    const isWaiting = ({ pulse }: M): boolean => pulse.state === 'Standby' || pulse.state === 'Joining';
    for (let idle = 0; idle < standbyPulses && fresh.some(isWaiting); ) {
      await sleep(this.options.clock, pulseMs);
      if (refusal !== undefined) throw new SeamlineError('Refused', refusal);
      idle = fresh.some(({ pulse }) => pulse.isSwitching) ? 0 : idle + 1;
    }
  }

  async #drain(members: readonly M[]): Promise<void> {
    const drains = members.map(async (member) => {
      const hadJoined = this.#joined.has(member);
      await member.stop();
      const fault = await member.ended;
      if (fault && hadJoined) this.options.log('error', `The host ${member.name} did not finish its drain. ${fault}`);
    });
    await Promise.all(drains);
  }

  #spawn(): M {
    if (this.#isStopped) throw new SeamlineError('Stopped', 'The hosts are stopping.');
    const member = this.options.spawn();
    this.members.add(member);
    member.joined.then(
      () => this.#joined.add(member),
      () => {},
    );
    void member.ended.then(() => [this.members, this.#joined].forEach((set) => set.delete(member)));
    return member;
  }

  /** Fills one host's place for as long as it is wanted. */
  async #keep(first: M, isWanted: () => boolean): Promise<void> {
    const { clock, log } = this.options;
    let backoffMs = 0;
    let failedStarts = 0;
    for (let next: M | undefined = first; isWanted(); next = undefined) {
      let news: string;
      try {
        const member = next ?? this.#spawn();
        await member.joined;
        failedStarts = 0;
        const joinedAt = clock.now();
        const fault = await member.ended;
        // A patch drains the old hosts before its restart has ended.
        if (fault === undefined) await this.#turn.catch(() => {});
        if (!isWanted()) return;
        if (fault === undefined || clock.now() - joinedAt >= steadyMs) backoffMs = 0;
        if (fault === undefined) {
          log('info', `The host ${member.name} has drained. Another starts now.`);
          continue;
        }
        this.deaths++;
        news = `The host ${member.name} has died. ${fault}`;
      } catch (error) {
        if (!isWanted()) return;
        if (++failedStarts >= maxFailedStarts && this.#joined.size === 0) {
          const message = `No host is left, and ${failedStarts} in a row did not start: ${messageOf(error)}`;
          return this.#fail(new SeamlineError('Stopped', message));
        }
        news = `A new host did not start: ${messageOf(error)}`;
      }
      log('error', `${news}\nAnother starts ${backoffMs === 0 ? 'now' : `in ${backoffMs / 1000} s`}.`);
      await sleep(clock, backoffMs);
      backoffMs = Math.min(maxBackoffMs, Math.max(firstBackoffMs, 2 * backoffMs));
    }
  }
}
