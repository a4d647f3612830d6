import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { failure, type Outcome, SeamlineError } from '../../runtime/base/error.ts';
import { take } from '../../runtime/base/first-batch.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import { searchLimits, type Sink } from '../../transport/sql/sink.ts';
import { type Table, tablesOf } from '../../transport/sql/tables.ts';
import { Cleanup } from '../shared/cleanup.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { SearchAnswer, SearchAsk } from '../shared/search-client.ts';
import { watchJournal } from './changes.ts';
import { Mirror, type MirrorContext, newsMs } from './mirror.ts';
import { holdsEntities } from './sweep.ts';

type Context = MirrorContext & Pick<HostContext, 'journals' | 'detector' | 'listen' | 'publish' | 'guard' | 'search'>;

/** The journals that a host has changed, up to its change `number`. With `isLossy`, there were too many to name. */
interface News {
  readonly type: 'news';
  readonly from: string;
  readonly number: number;
  readonly keys: readonly ActorKey[];
  readonly isLossy: boolean;
}

/** Hosts that start together may each lead for a moment, which is not worth starting a database for. */
const settleMs = 500;
const keysPerNews = 10_000;
/** An ask that has not been repeated for this long has been given up. */
const askMs = 2000;

/** One host's part in search: it tells of the journals that it changes, and runs the mirror while it leads. */
export class Search {
  readonly #tables: readonly Table[];
  readonly #cleanup = new Cleanup();
  /** Until the mirror has heard of them, with the number of each one's latest change, lowest first. */
  readonly #untold = new Map<ActorKey, number>();
  /** By asker and number. */
  readonly #asks = new Map<string, { readonly ask: SearchAsk; heardAt: number; isRunning: boolean }>();
  #generation = (): number | undefined => undefined;
  #term = { generation: undefined as number | undefined, since: 0 };
  #changes = 0;
  /** The change at which `#untold` grew too large and was emptied. It is 0 once the mirror has heard of that. */
  #overflowedAt = 0;
  #hosts: readonly string[] = [];
  #leading: { readonly generation: number; readonly mirror: Mirror; readonly stopListening: () => void } | undefined;

  constructor(
    private readonly context: Context,
    private readonly sink: Sink | undefined,
  ) {
    this.#tables = tablesOf(context.game.world);
  }

  /** Zero on a host that does not lead. */
  get lagSeconds(): number {
    return this.#leading?.mirror.lagSeconds ?? 0;
  }

  /** `generation` gives the coordinator's, while that is on this host. */
  start(generation: () => number | undefined): void {
    const { clock, game, journals, listen, id } = this.context;
    if (this.#tables.length === 0 || !this.sink) return;
    this.#generation = generation;
    journals.observe = (key) => (holdsEntities(key) ? watchJournal(game.world, () => this.#touch(key)) : undefined);
    this.#cleanup.add(
      listen<number>(subjects.searchReceipts(id), (number) => this.#told(number)),
      every(clock, newsMs, () => this.context.guard('Search', () => this.#poll())),
    );
  }

  stop(): void {
    this.#cleanup.run();
    this.#lead(undefined);
    this.context.search.stop();
  }

  #touch(key: ActorKey): void {
    this.#untold.delete(key);
    this.#untold.set(key, ++this.#changes);
    if (this.#untold.size <= searchLimits.journals) return;
    this.#untold.clear();
    this.#overflowedAt = this.#changes;
  }

  #poll(): void {
    const generation = this.#generation();
    const { detector, clock } = this.context;
    this.#tell();
    if (generation !== this.#term.generation) this.#term = { generation, since: clock.now() };
    const settled = clock.now() - this.#term.since >= settleMs ? generation : undefined;
    if (settled !== this.#leading?.generation) this.#lead(settled);
    const mirror = this.#leading?.mirror;
    mirror?.checkLag();
    // What a host had yet to tell went with it.
    const hosts = detector.alive.map(({ id }) => id);
    if (this.#hosts.some((id) => !hosts.includes(id))) mirror?.sweepSoon();
    this.#hosts = hosts;
    for (const [name, { heardAt, isRunning }] of this.#asks)
      if (!isRunning && clock.now() - heardAt > askMs) this.#asks.delete(name);
  }

  #tell(): void {
    const keys = take(this.#untold.keys(), keysPerNews);
    const number = keys.length > 0 ? this.#untold.get(keys.at(-1)!)! : this.#overflowedAt;
    const news: News = { type: 'news', from: this.context.id, number, keys, isLossy: this.#overflowedAt > 0 };
    if (number > 0) this.context.publish(subjects.search, news);
  }

  #told(number: number): void {
    if (number >= this.#overflowedAt) this.#overflowedAt = 0;
    for (const [key, changed] of this.#untold) {
      if (changed > number) return;
      this.#untold.delete(key);
    }
  }

  #lead(generation: number | undefined): void {
    this.#leading?.mirror.stop();
    this.#leading?.stopListening();
    this.#leading = undefined;
    this.#asks.clear();
    if (generation === undefined) return;
    const mirror: Mirror = new Mirror(this.context, this.#tables, this.sink!, () => {
      for (const { ask } of this.#asks.values()) this.#serve(mirror, ask);
    });
    const stopListening = this.context.listen<News | SearchAsk>(subjects.search, (message) => {
      // A host that has just been deposed must neither answer from old rows nor take news that the next coordinator needs.
      if (this.#generation() !== generation) return;
      if (message.type === 'ask') return this.#serve(mirror, message);
      mirror.hear(message.keys);
      if (message.isLossy) mirror.sweepSoon();
      this.context.publish(subjects.searchReceipts(message.from), message.number);
    });
    this.#leading = { generation, mirror, stopListening };
  }

  #serve(mirror: Mirror, ask: SearchAsk): void {
    const name = `${ask.from}/${ask.id}`;
    const send = (answer: Omit<SearchAnswer, 'id'>): void =>
      this.context.publish(subjects.searchAnswers(ask.from), { id: ask.id, ...answer });
    const finish = (outcome: Outcome): void => {
      this.#asks.delete(name);
      send({ outcome });
    };
    if (this.#asks.get(name)?.isRunning) return send({ waiting: 'the database is busy' });
    if (!ask.query) {
      mirror.rebuild();
      return finish({});
    }
    if (mirror.failure !== undefined)
      return finish(failure(new SeamlineError('Unavailable', `The search database is out of use: ${mirror.failure}`)));
    if (!this.#asks.has(name) && this.#asks.size >= searchLimits.queries)
      return finish(failure(new SeamlineError('LimitReached', `${searchLimits.queries} queries are unanswered.`)));
    this.#asks.set(name, { ask, heardAt: this.context.clock.now(), isRunning: mirror.isWhole });
    if (!mirror.isWhole) return send({ waiting: 'the tables are still being filled from the journals' });
    // If the tables were emptied meanwhile, the answer may be partial, and the ask is repeated.
    const settle = (outcome: Outcome): unknown =>
      mirror.isWhole && this.#leading?.mirror === mirror ? finish(outcome) : this.#asks.delete(name);
    this.sink!.query(ask.query).then(
      (value) => settle({ value }),
      (error: unknown) => settle(failure(error)),
    );
  }
}
