import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { messageOf } from '../../runtime/base/error.ts';
import { take } from '../../runtime/base/first-batch.ts';
import { searchLimits, type Sink } from '../../transport/sql/sink.ts';
import type { Table } from '../../transport/sql/tables.ts';
import type { HostContext } from '../shared/host-context.ts';
import { Copier, type CopierContext, ReadFailure } from './copier.ts';
import { sweep } from './sweep.ts';

export type MirrorContext = CopierContext & Pick<HostContext, 'id' | 'report'>;

/** How often hosts tell of their changes. */
export const newsMs = 200;
const retryMs = 1000;
/** A claim is checked this often even when nothing changes, which finds a database that is down or was emptied. */
const checkMs = 1000;
/** For a write that the store took long after its writer had given up. */
const sweepMs = 3_600_000;
const journalsPerBatch = 256;
/** One failure may only be a change of coordinator, or a restart of the database. A second this soon is reported. */
const repeatMs = 60_000;
const slowSeconds = 10;

/** Keeps the sink equal to the journals, for as long as this host leads. Nothing in the world ever waits for it. */
export class Mirror {
  /** Why the database cannot be used, until it has been claimed again. */
  failure: string | undefined;
  /** Every journal has been compared since the claim, so an answer leaves nothing out. */
  isWhole = false;
  /** Journals that have changed, each with the time that this was first heard, oldest first. */
  readonly #changed = new Map<ActorKey, number>();
  readonly #unsettled = new Set<ActorKey>();
  readonly #reported = new Set<string>();
  #behindSince: number;
  #copyingSince = Infinity;
  #sweepAt = 0;
  #failedAt = -Infinity;
  #claims = 0;
  #hasOverflowed = false;
  #isAfresh = false;
  #isStopped = false;
  #wake = (): void => {};

  constructor(
    private readonly context: MirrorContext,
    private readonly tables: readonly Table[],
    private readonly sink: Sink,
    private readonly becameWhole: () => void,
  ) {
    this.#behindSince = context.clock.now();
    void this.#run();
  }

  /** The age of the oldest change that has been heard of and not written. */
  get lagSeconds(): number {
    const [oldest = Infinity] = this.#changed.values();
    const since = Math.min(oldest, this.#copyingSince, this.isWhole ? Infinity : this.#behindSince);
    return Math.max(0, this.context.clock.now() - since) / 1000;
  }

  hear(keys: readonly ActorKey[]): void {
    for (const key of keys) if (!this.#changed.has(key)) this.#changed.set(key, this.context.clock.now());
    if (this.#changed.size + this.#unsettled.size > searchLimits.journals) {
      this.#changed.clear();
      this.#unsettled.clear();
      this.#hasOverflowed = true;
      this.#fallBehind();
      this.sweepSoon();
    }
    if (this.failure === undefined) this.#wake();
  }

  /** For when news may have been lost. */
  sweepSoon(): void {
    this.#sweepAt = 0;
  }

  rebuild(): void {
    this.#isAfresh = true;
    this.#fallBehind();
    this.#wake();
  }

  checkLag(): void {
    if (this.lagSeconds === 0) this.#reported.delete('lag');
    else if (this.isWhole && this.lagSeconds > slowSeconds)
      this.#reportOnce('lag', `Search is over ${slowSeconds} s behind the world, which plays on. It will catch up.`);
  }

  stop(): void {
    this.#isStopped = true;
    this.#wake();
  }

  async #run(): Promise<void> {
    while (!this.#isStopped) {
      try {
        await this.#follow();
      } catch (error) {
        if (this.#isStopped) return;
        this.#fallBehind();
        // Node gives a refusal at each of a name's addresses as one error with no message.
        const why = messageOf(error instanceof AggregateError ? error.errors[0] : error);
        const message = `The search database cannot be written, so queries fail while the world plays on: ${why}`;
        const now = this.context.clock.now();
        if (now - this.#failedAt < repeatMs) this.#reportOnce('failure', message, 'error');
        this.#failedAt = now;
        this.failure = why;
        await this.#rest(retryMs);
      }
    }
  }

  /** One claim's work. Changes that hosts tell of take turns with the sweep. */
  async #follow(): Promise<void> {
    const { clock, store, id } = this.context;
    const afresh = this.#isAfresh;
    const writer = await this.sink.claim(this.tables, `${id}/${clock.now()}/${++this.#claims}`, afresh);
    if (afresh) this.#isAfresh = false;
    this.failure = undefined;
    const copier = new Copier(this.context, this.tables, writer, (topic, message) => this.#reportOnce(topic, message));
    let sweeping: ReturnType<typeof sweep> | undefined;
    let [wholeAt, checkAt] = [Infinity, 0];
    this.sweepSoon();
    while (!this.#isStopped && !this.#isAfresh) {
      try {
        if (!sweeping && clock.now() >= this.#sweepAt) {
          this.#sweepAt = clock.now() + sweepMs;
          this.#hasOverflowed = false;
          sweeping = sweep(store, writer);
        }
        const isCheck = clock.now() >= checkAt;
        if (isCheck) {
          checkAt = clock.now() + checkMs;
          this.hear([...this.#unsettled]);
          this.#unsettled.clear();
        }
        if (isCheck || this.#changed.size > 0) await this.#copyChanged(copier, isCheck);
        const page = await sweeping?.next();
        if (page?.value?.length) for (const key of await copier.copy(page.value, 'sweep')) this.#unsettled.add(key);
        if (page?.done) sweeping = undefined;
        // What moved into a journal that had been swept already is heard of a little later.
        if (page?.done && !this.#hasOverflowed) wholeAt = clock.now() + 2 * newsMs;
        const [oldest = Infinity] = this.#changed.values();
        if (!this.isWhole && !this.#isAfresh && Math.min(oldest, clock.now()) >= wholeAt) this.#becomeWhole();
        if (this.isWhole) wholeAt = Infinity;
        await this.#rest(sweeping || this.#changed.size > 0 ? 0 : this.isWhole ? checkMs : newsMs);
      } catch (error) {
        // The hosts report a store that does not answer.
        if (!(error instanceof ReadFailure)) throw error;
        if (sweeping) this.sweepSoon();
        await sweeping?.return(undefined);
        sweeping = undefined;
        await this.#rest(retryMs);
      }
    }
    await sweeping?.return(undefined);
  }

  async #copyChanged(copier: Copier, isCheck: boolean): Promise<void> {
    const taken = take(this.#changed, journalsPerBatch);
    const keys = taken.map(([key]) => key);
    for (const key of keys) this.#changed.delete(key);
    this.#copyingSince = taken[0]?.[1] ?? Infinity;
    try {
      for (const key of await copier.copy(keys, isCheck ? 'check' : 'news')) this.#unsettled.add(key);
    } catch (error) {
      for (const [key, since] of taken) this.#changed.set(key, since);
      throw error;
    } finally {
      this.#copyingSince = Infinity;
    }
  }

  #becomeWhole(): void {
    if (this.#reported.delete('failure')) this.context.report('warn', 'mesh', 'Search has caught up again.');
    this.isWhole = true;
    this.becameWhole();
  }

  #fallBehind(): void {
    if (this.isWhole) this.#behindSince = this.context.clock.now() - this.lagSeconds * 1000;
    this.isWhole = false;
  }

  #reportOnce(topic: string, message: string, level: 'warn' | 'error' = 'warn'): void {
    if (!this.#reported.has(topic)) this.context.report(level, 'mesh', message);
    this.#reported.add(topic);
  }

  #rest(ms: number): Promise<void> {
    const { clock } = this.context;
    return new Promise((resolve) => {
      if (ms === 0 || this.#isStopped) return clock.soon(resolve);
      const timer = clock.setTimeout(resolve, ms);
      this.#wake = () => {
        clock.clearTimeout(timer);
        resolve();
      };
    });
  }
}
