import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'seamline/client';
import type { SeamlineError } from '../../runtime/base/error.ts';
import type { Random } from '../../runtime/base/random.ts';
import type { PlayerRecord } from './checkers.ts';
import { doorAt, world } from './game.mjs';
import { isWaitInVain, type TradeLog } from './trades.ts';

const stepMs = 100;
const maxUnanswered = 32;

export interface Habits {
  /** Walks in and out of its own vault, and not across the seams. */
  readonly visits: boolean;
  /** Logs out every few seconds, and in again through any gateway. */
  readonly logsOut: boolean;
  /** Borrows every account at once, every few seconds. */
  readonly audits: boolean;
}

/** A real client that walks, pays, trades, and writes down which of its numbered commands were acknowledged. */
export class Bot implements PlayerRecord {
  identity = '';
  readonly pawns = new Set<string>();
  readonly acknowledged: number[] = [];
  readonly troubles: string[] = [];
  sent = 0;
  logins = 0;
  /** Times that its client had to reconnect. */
  interruptions = 0;
  /** When it sent the newest command that has been acknowledged. */
  servedAt = -Infinity;
  token: string | undefined;
  #client: any;
  #unanswered = 0;
  #isBorrowing = false;
  #isResting = false;
  #isClosed = false;

  constructor(
    private readonly urls: readonly string[],
    private readonly random: Random,
    readonly habits: Habits,
    private readonly payees: () => readonly string[],
    private readonly trades: TradeLog,
  ) {}

  /** Logged in, standing still, with every command answered. */
  get isAtRest(): boolean {
    return this.#isResting && this.#client?.status === 'playing' && this.#unanswered === 0 && !this.#isBorrowing;
  }

  async logIn(): Promise<void> {
    const first = Math.floor(this.random() * this.urls.length);
    const url = [...this.urls.slice(first), ...this.urls.slice(0, first)];
    const client: any = await connect(world, { url, token: this.token, timeoutSeconds: 300 });
    if (this.#isClosed) return client.close();
    this.#client = client;
    this.logins++;
    this.token = client.token;
    this.identity = client.identity;
    this.pawns.add(client.me.id);
    client.onError((error) => this.#complain(error.message));
    client.onStatus((status) => {
      if (status === 'reconnecting') this.interruptions++;
      if (status === 'playing') this.pawns.add(client.me.id);
    });
    client.input(this.#steering(client));
  }

  async play(): Promise<void> {
    while (!this.#isResting) {
      await delay(stepMs * (0.5 + this.random()));
      try {
        await this.#act();
      } catch (error) {
        this.#complain(`It could not log in: ${(error as Error).message}`);
        await delay(1000);
      }
    }
  }

  rest(): void {
    this.#isResting = true;
  }

  close(): void {
    this.#isResting = this.#isClosed = true;
    this.#client?.close();
  }

  async #act(): Promise<void> {
    if (this.#isResting) return;
    const client = this.#client;
    if (!client) return this.logIn();
    const leaves = this.habits.logsOut && this.random() < 0.03;
    if (leaves || client.status === 'closed') {
      this.#client = undefined;
      await client.logout();
      const { reason, message } = await client.closed;
      if (!leaves || reason !== 'LoggedOut') this.#complain(`It was sent away as ${reason}: ${message}`);
      await delay(1500 * this.random());
      return this.#isClosed ? undefined : this.logIn();
    }
    if (this.#unanswered >= maxUnanswered) return;
    if (this.habits.visits && this.random() < 0.1) void this.#command('visit');
    if (!this.#isBorrowing && this.random() < 0.1) void this.#borrow();
    const [number, sentAt] = [++this.sent, performance.now()];
    const payees = this.random() < 0.3 ? this.payees() : [];
    const to = payees[Math.floor(this.random() * payees.length)];
    void this.#command('step', to ? { number, to } : { number }).then((isAcknowledged) => {
      if (!isAcknowledged) return;
      this.acknowledged.push(number);
      this.servedAt = sentAt;
    });
  }

  /** One at a time, so that its other commands are not stuck behind a queue of these. */
  async #borrow(): Promise<void> {
    const { trades, random } = this;
    const from = performance.now();
    this.#isBorrowing = true;
    try {
      if (this.habits.audits && (trades.audits.length === 0 || random() < 0.5))
        trades.audits.push(await this.#client.command('audit', trades.accounts));
      else trades.traded(await this.#client.command('trade', this.#partners()));
    } catch (error) {
      if ((error as SeamlineError).code === 'Refused') trades.refused++;
      else this.#failed(error as SeamlineError, from);
    } finally {
      this.#isBorrowing = false;
    }
  }

  /** Mostly the few pawns and banks, so that trades cross each other. */
  #partners(): string[] {
    return Array.from({ length: 1 + Math.floor(this.random() * 3) }, () => {
      const isTrader = this.random() < 0.3;
      const choices = this.trades.accounts.filter((id) => id.startsWith('trader:') === isTrader);
      return choices[Math.floor(this.random() * choices.length)];
    });
  }

  async #command(name: string, payload?: object): Promise<boolean> {
    const from = performance.now();
    this.#unanswered++;
    try {
      await this.#client.command(name, payload);
      return true;
    } catch (error) {
      this.#failed(error as SeamlineError, from);
      return false;
    } finally {
      this.#unanswered--;
    }
  }

  #steering(client: any): () => { x: number; z: number } {
    let target = [0, 0];
    let chooseAt = 0;
    let turns = 0;
    return () => {
      if (this.#isResting) return { x: 0, z: 0 };
      if (performance.now() > chooseAt) {
        chooseAt = performance.now() + 2000;
        target = this.habits.visits ? [0, turns++ % 2 ? -4 : 4] : [60 * this.random() - 20, 20 * this.random() - 10];
      }
      const [originX, , originZ] = this.habits.visits && client.me.scopeKey === '' ? doorAt : [0, 0, 0];
      const [x, , z] = client.me.latestPosition;
      const towards = (gap: number) => Math.round(Math.max(-6, Math.min(6, 3 * gap)));
      return { x: towards(originX + target[0] - x), z: towards(originZ + target[1] - z) };
    };
  }

  #failed(error: SeamlineError, from: number): void {
    const span = { from, to: performance.now() };
    if (isWaitInVain(error.code, span)) this.trades.timeouts.push(span);
    else this.#complain(error.message);
  }

  #complain(trouble: string): void {
    if (!this.#isClosed && this.troubles.length < 10) this.troubles.push(trouble);
  }
}
