import { setTimeout as delay } from 'node:timers/promises';
import { type Client, connect } from 'seamline/client';
import play from '../../../examples/wilds/settler.ts';
import { type Wilds, world } from '../../../examples/wilds/world.ts';
import type { SeamlineError } from '../../../runtime/base/error.ts';
import { type Random, seededRandom } from '../../../runtime/base/random.ts';
import { until } from '../../support/until.ts';
import type { Play } from '../faults.ts';
import { Stalls } from '../stalls.ts';
import { isWaitInVain } from '../trades.ts';
import { Books } from './books.ts';

const recoveryMs = 60_000;

interface Settler {
  readonly random: Random;
  client?: Client<Wilds>;
  /** When it sent the newest command that has been answered. */
  servedAt: number;
}

/** The example's own bot, many times over, with every acknowledged command written in the books. */
export class Settlers implements Play {
  readonly books = new Books();
  readonly stalls = new Stalls();
  readonly troubles: string[] = [];
  readonly work = { logins: 0, reconnections: 0, refusals: 0, timeouts: 0, offlineSales: 0, caveVisits: 0, faints: 0 };
  readonly #all: Settler[];
  #lives: Promise<void>[] = [];
  #isResting = false;

  constructor(
    private readonly urls: readonly string[],
    count: number,
    seed: string,
  ) {
    this.#all = Array.from({ length: count }, (_, index) => ({
      random: seededRandom(`${seed} settler ${index}`),
      servedAt: -Infinity,
    }));
  }

  get clients(): Client<Wilds>[] {
    return this.#all.flatMap(({ client }) => client ?? []);
  }

  async start(): Promise<void> {
    this.#lives = this.#all.map((settler, index) => this.#live(settler, index).catch(this.#complain));
    await this.recovered();
  }

  async recovered(): Promise<void> {
    const since = performance.now();
    await until('every settler to be served', () => this.#all.every(({ servedAt }) => servedAt > since), recoveryMs);
  }

  /** Resolves once everyone is logged in, and has had every command answered. */
  async rest(): Promise<void> {
    this.#isResting = true;
    let isDone = false;
    void Promise.all(this.#lives).then(() => (isDone = true));
    await until('every settler to be answered', () => isDone, recoveryMs);
  }

  close(): void {
    this.#isResting = true;
    for (const client of this.clients) client.close();
  }

  readonly #complain = ({ message }: Error): void => {
    if (this.troubles.length < 20) this.troubles.push(message);
  };

  /** Every other settler logs out now and then, so that its stall sells while it is away. */
  async #live(settler: Settler, index: number): Promise<void> {
    const { random } = settler;
    for (let token: string | undefined; ; ) {
      const first = Math.floor(random() * this.urls.length);
      const url = [...this.urls.slice(first), ...this.urls.slice(0, first)];
      const client = await connect(world, { url, token, predict: false, timeoutSeconds: 300 });
      [settler.client, token] = [client, client.token];
      this.#observe(settler, client);
      const leaveAt = index % 2 ? performance.now() + 10_000 + 15_000 * random() : Infinity;
      const isPlaying = () => !this.#isResting && performance.now() < leaveAt && client.status !== 'closed';
      const loops: Promise<void>[] = [];
      const repeat = async (seconds: number, run: () => unknown) => {
        for (; isPlaying(); await delay(1000 * seconds)) await Promise.resolve(run()).catch(() => {});
      };
      const every = (seconds: number, run: () => unknown) => void loops.push(repeat(seconds, run));
      play(client, { index, random, every });
      // A settler may walk for a long time, and this shows that it is served meanwhile.
      every(0.5, () => client.command('rank'));
      await Promise.all(loops);
      client.input({});
      if (client.status === 'closed') throw new Error(`A settler was sent away: ${(await client.closed).message}`);
      if (this.#isResting) return;
      await client.logout();
      await delay(2000 + 4000 * random());
    }
  }

  #observe(settler: Settler, client: Client<Wilds>): void {
    const { books, work } = this;
    const { id } = client.me;
    work.logins++;
    books.open(id);
    client.onError(this.#complain);
    client.onStatus((status) => status === 'reconnecting' && work.reconnections++);
    client.onCrossed(({ id: who }) => who === id && client.me.scopeKey !== '' && work.caveVisits++);
    client.me.on('fainted', () => work.faints++);
    const send = client.command.bind(client) as (name: string, payload?: unknown) => Promise<unknown>;
    const command = async (name: string, payload?: any) => {
      const from = performance.now();
      const isSellerAway = () =>
        !this.clients.some((each) => each.me.id === books.builderOf(payload.stall) && each.status !== 'closed');
      try {
        const reply = await send(name, payload);
        books.record(id, name, payload, reply);
        if (name === 'buy' && isSellerAway()) work.offlineSales++;
        settler.servedAt = from;
        this.stalls.note('an answer to anyone');
        return reply;
      } catch (error) {
        const { code } = error as SeamlineError;
        if (code === 'Refused') work.refusals++;
        else if (isWaitInVain(code, { from, to: performance.now() })) work.timeouts++;
        else this.#complain(new Error(`${name} failed: ${(error as Error).message}`));
        throw error;
      }
    };
    Object.assign(client, { command });
  }
}
