// One identity, which logs in whenever it is out. A scenario says what it does then.

import { connectOn } from '../../client/connect.ts';
import { sleep } from '../../transport/clock/clock.ts';
import type { Run } from './run.ts';

export abstract class Player {
  client: any;
  line: any;
  unanswered = 0;
  /** Keeps it from logging in again while it plays. */
  staysOut = false;
  readonly #bytesPerSecond: number;
  #dials: number;
  /** Each login's claims have its number, and so do its commands. */
  protected logins = 0;
  #login: Promise<void> | undefined;

  constructor(
    protected readonly run: Run,
    private readonly world,
    readonly identity: string,
    index: number,
  ) {
    // The slowest link that is promised to work, 256 kbit/s.
    this.#bytesPerSecond = run.random() < 0.2 ? 32_000 : Infinity;
    this.#dials = index;
  }

  get isPlaying() {
    return this.client?.status === 'playing';
  }

  async play() {
    const run = this.run;
    while (!run.isHalted) {
      if (!this.#isOut) this.act();
      else if (!this.staysOut) await this.#logIn();
      await sleep(run.mesh.clock, 100 * Math.ceil(run.random() * 5));
    }
    this.halt();
  }

  /** Resolves once a new command has been acknowledged, after a login if it needs one. */
  async served() {
    for (let isServed = false; !isServed; await sleep(this.run.mesh.clock, 100)) {
      if (this.#isOut) await this.#logIn();
      else isServed = await this.ping();
    }
  }

  get #isOut() {
    return !this.client || this.client.status === 'closed';
  }

  #logIn() {
    return (this.#login ??= this.#connect().finally(() => (this.#login = undefined)));
  }

  /** As a client does with a list of gateways: it tries each in turn, and no load balancer hides the sick ones. */
  #nextGateway() {
    const names = [...this.run.mesh.hosts.keys()];
    return names[this.#dials++ % names.length] ?? '*';
  }

  async #connect() {
    const run = this.run;
    const plain = run.mesh.platform({
      dialled: (line) => (this.line = Object.assign(line, { bytesPerSecond: this.#bytesPerSecond })),
    });
    const platform = { ...plain, dial: (_, listener) => plain.dial(this.#nextGateway(), listener) };
    const token = run.mesh.tokenWith({ login: ++this.logins }, this.identity);
    try {
      this.client = await connectOn(platform, this.world, { url: ['a', 'b', 'c'], token, timeoutSeconds: 120 });
      this.client.onError((error) => run.complain(`${this.identity} was told: ${error.message}`));
      this.arrived();
      run.count('logins');
    } catch (error) {
      // An older socket's resume can still be on its way, and be the newer login. An erasure ends a login too.
      if (!['Replaced', 'Erased'].includes((error as Error).cause as string)) throw error;
    }
  }

  /** Called several times a second while it is logged in. */
  protected abstract act(): void;

  /** Sends a new command, and gives whether it was acknowledged. */
  protected abstract ping(): Promise<boolean>;

  /** After each login. */
  protected arrived() {}

  /** When the run halts. */
  protected halt() {}

  /** Whether it was applied; nothing if the client was closed before it could hear. */
  protected async command(name, payload?) {
    this.unanswered++;
    try {
      await this.client.command(name, payload);
      return true;
    } catch (error: any) {
      if (error.code === 'Stopped') return undefined;
      const isExplained = error.code === 'Refused' || (error.code === 'Timeout' && this.run.counts.waitsInVain > 0);
      if (!isExplained) this.run.complain(`${name} failed: ${error.message}`);
      return false;
    } finally {
      this.unanswered--;
    }
  }
}
