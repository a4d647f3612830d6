import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { connectOn } from '../client/connect.ts';
import { type Platform, platformWith } from '../client/platform.ts';
import type { Client } from '../client/types.ts';
import { messageOf, SeamlineError } from '../runtime/base/error.ts';
import { seededRandom } from '../runtime/base/random.ts';
import type { Contract } from '../runtime/schema/contract.ts';
import type { World } from '../runtime/schema/define-world.ts';

/** Drives one player. `every` repeats something until the test ends, at a phase of its own. */
export type Bot<W extends Contract = Contract> = (
  client: Client<W>,
  tools: {
    readonly index: number;
    readonly random: () => number;
    readonly every: (seconds: number, run: () => unknown) => void;
  },
) => unknown;

export interface LoadtestOptions {
  readonly urls: readonly string[];
  readonly bots: number;
  readonly seconds: number;
  readonly joinsPerSecond: number;
  readonly bot?: Bot;
  readonly token?: (index: number) => string;
  readonly stopped: Promise<void>;
  readonly onProgress: (report: LoadReport) => void;
}

interface Spread {
  readonly p50: number | null;
  readonly p99: number | null;
}

/** Rates are over the time that bots have spent playing. */
export interface LoadReport {
  readonly seconds: number;
  readonly bots: number;
  readonly playing: number;
  /** Those that wait because the world is full. */
  readonly queued: number;
  readonly joinMs: Spread;
  readonly framesPerBotPerSecond: number;
  readonly frameGapMs: Spread;
  readonly bytesPerBotPerSecond: number;
  readonly entitiesPerBot: number;
  readonly commands: number;
  readonly commandMs: Spread;
  readonly reconnects: number;
  readonly failures: number;
  readonly causes: Readonly<Record<string, number>>;
}

const maxCauses = 20;
const logoutMs = 5000;

const record = (histogram: RecordableHistogram, ms: number): void => histogram.record(Math.max(1, Math.round(ms)));
const spreadOf = (histogram: RecordableHistogram): Spread =>
  histogram.count === 0 ? { p50: null, p99: null } : { p50: histogram.percentile(50), p99: histogram.percentile(99) };

class Loadtest {
  readonly #startedAt = performance.now();
  readonly #clients = new Map<Client<Contract>, number>();
  readonly #timers: NodeJS.Timeout[] = [];
  readonly #times = { join: createHistogram(), gap: createHistogram(), command: createHistogram() };
  readonly #causes = new Map<string, number>();
  readonly #logins: Promise<unknown>[] = [];
  readonly #queued = new Set<AbortController>();
  #bytes = 0;
  #frames = 0;
  #reconnects = 0;
  #isOver = false;

  constructor(
    private readonly world: World<Contract>,
    private readonly options: LoadtestOptions,
  ) {}

  async run(): Promise<LoadReport> {
    const { bots, seconds, joinsPerSecond, stopped, onProgress } = this.options;
    const joins = Array.from({ length: bots }, (_, index) => this.#play(index, (index * 1000) / joinsPerSecond));
    this.#timers.push(setInterval(() => onProgress(this.#report()), 1000));
    await Promise.race([
      stopped,
      Promise.all(joins).then(() => (this.#clients.size + this.#queued.size > 0 ? sleep(seconds * 1000) : undefined)),
    ]);
    const report = this.#report();
    this.#isOver = true;
    for (const timer of this.#timers) clearInterval(timer);
    for (const login of this.#queued) login.abort();
    const logOut = (): Promise<unknown> => Promise.all([...this.#clients.keys()].map((client) => client.logout()));
    // A bot that was still logging in would otherwise be left in the world.
    await Promise.race([sleep(logoutMs), Promise.all(this.#logins).then(logOut)]);
    for (const client of this.#clients.keys()) client.close();
    return report;
  }

  /** Resolves once the bot plays, has failed, or is in the queue, where it may be for good. */
  async #play(index: number, delayMs: number): Promise<void> {
    await sleep(delayMs);
    if (this.#isOver) return;
    await new Promise<void>((resolve) => this.#logins.push(this.#logIn(index, resolve).then(resolve)));
  }

  async #logIn(index: number, queued: () => void): Promise<void> {
    const { urls, token } = this.options;
    const askedAt = performance.now();
    const login = new AbortController();
    const onQueue = (): void => {
      this.#queued.add(login);
      if (this.#isOver) login.abort();
      queued();
    };
    try {
      const url = urls.map((_, offset) => urls[(index + offset) % urls.length]);
      const options = { url, token: token?.(index), predict: false, onQueue, signal: login.signal };
      const client = await connectOn(this.#platform(), this.world, options);
      record(this.#times.join, performance.now() - askedAt);
      this.#observe(client);
      this.#drive(client, index);
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#queued.delete(login);
    }
  }

  #drive(client: Client<Contract>, index: number): void {
    const random = seededRandom(`bot ${index}`);
    const guarded = (run: () => unknown): void =>
      void Promise.resolve()
        .then(run)
        .catch((error) => this.#fail(error));
    const every = (seconds: number, run: () => unknown): void => {
      const start = (): unknown => this.#isOver || this.#timers.push(setInterval(() => guarded(run), seconds * 1000));
      this.#timers.push(setTimeout(start, random() * seconds * 1000));
    };
    guarded(() => this.options.bot?.(client, { index, random, every }));
  }

  #observe(client: Client<Contract>): void {
    let frameAt = performance.now();
    this.#clients.set(client, frameAt);
    client.onFrame(() => {
      record(this.#times.gap, performance.now() - frameAt);
      frameAt = performance.now();
      this.#frames++;
    });
    client.onStatus((status) => status === 'reconnecting' && this.#reconnects++);
    client.onError((error) => this.#fail(error));
    void client.closed.then(({ reason, message }) => this.#fail(`${reason}: ${message}`));
    const command = client.command.bind(client) as (name: string, payload?: unknown) => Promise<unknown>;
    const timed = (name: string, payload?: unknown): Promise<unknown> => {
      const sentAt = performance.now();
      const reply = command(name, payload);
      reply.then(
        () => record(this.#times.command, performance.now() - sentAt),
        (error) => this.#fail(error),
      );
      return reply;
    };
    Object.assign(client, { command: timed });
  }

  #platform(): Platform {
    const platform = platformWith(WebSocket as never);
    return {
      ...platform,
      dial: (url, listener) =>
        platform.dial(url, {
          ...listener,
          message: (bytes) => {
            this.#bytes += bytes.length;
            listener.message(bytes);
          },
        }),
    };
  }

  #fail(error: unknown): void {
    if (this.#isOver) return;
    const cause =
      this.#causes.has(messageOf(error)) || this.#causes.size < maxCauses ? messageOf(error) : 'other causes';
    this.#causes.set(cause, (this.#causes.get(cause) ?? 0) + 1);
  }

  #report(): LoadReport {
    const now = performance.now();
    const botSeconds = [...this.#clients.values()].reduce((sum, joinedAt) => sum + (now - joinedAt) / 1000, 0) || 1;
    const playing = [...this.#clients.keys()].filter(({ status }) => status === 'playing');
    const sample = playing.slice(0, 20);
    const kinds = [...this.world['~model'].kinds.keys()];
    const held = sample.flatMap((client) => kinds.flatMap((kind) => client.all(kind as never))).length;
    return {
      seconds: Math.round((now - this.#startedAt) / 100) / 10,
      bots: this.options.bots,
      playing: playing.length,
      queued: this.#queued.size,
      joinMs: spreadOf(this.#times.join),
      framesPerBotPerSecond: Math.round((10 * this.#frames) / botSeconds) / 10,
      frameGapMs: spreadOf(this.#times.gap),
      bytesPerBotPerSecond: Math.round(this.#bytes / botSeconds),
      entitiesPerBot: Math.round(held / (sample.length || 1)),
      commands: this.#times.command.count,
      commandMs: spreadOf(this.#times.command),
      reconnects: this.#reconnects,
      failures: [...this.#causes.values()].reduce((sum, count) => sum + count, 0),
      causes: Object.fromEntries(this.#causes),
    };
  }
}

/** Plays a running world with bots, each a real client. `subject` is the game or its world. */
export function runLoadtest(subject: unknown, options: LoadtestOptions): Promise<LoadReport> {
  const world = ((subject as { world?: unknown } | undefined)?.world ?? subject) as World<Contract> | undefined;
  if (!world?.['~model']?.pawn)
    throw new SeamlineError('BadOption', 'A load test needs a file that exports a game, or a world, with a pawn.');
  return new Loadtest(world, options).run();
}
