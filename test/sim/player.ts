// One identity, which logs in and out, walks, pays, and notes what the server has acknowledged.

import { connectOn } from '../../client/connect.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { scrawlOf } from './checkers/odd-keys.ts';
import type { Run } from './run.ts';
import { door, parties, world } from './world.ts';

export class Player {
  client: any;
  line: any;
  /** Every note sent, in order, and those whose commands were acknowledged. */
  readonly sent: string[] = [];
  readonly acknowledged: string[] = [];
  /** Whether each deal was made, if its command has said. */
  readonly deals = new Map<string, boolean | undefined>();
  unanswered = 0;
  /** Keeps it from logging in again while it plays. */
  staysOut = false;
  readonly identity: string;
  readonly #run: Run;
  readonly #bytesPerSecond: number;
  #dials: number;
  /** Each login's claims have its number, and so do its commands. */
  #logins = 0;
  #login: Promise<void> | undefined;

  constructor(run: Run, identity: string) {
    this.identity = identity;
    this.#run = run;
    // The slowest link that is promised to work, 256 kbit/s.
    this.#bytesPerSecond = run.random() < 0.2 ? 32_000 : Infinity;
    this.#dials = run.players.length;
  }

  get isPlaying() {
    return this.client?.status === 'playing';
  }

  async play() {
    const run = this.#run;
    while (!run.isHalted) {
      if (!this.#isOut) this.#act();
      else if (!this.staysOut) await this.#logIn();
      await sleep(run.mesh.clock, 100 * Math.ceil(run.random() * 5));
    }
    this.client?.input({ x: 0, z: 0 });
  }

  /** Resolves once a new command has been acknowledged, after a login if it needs one. */
  async served() {
    for (let isServed = false; !isServed; await sleep(this.#run.mesh.clock, 100)) {
      if (this.#isOut) await this.#logIn();
      else isServed = await this.#note();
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
    const names = [...this.#run.mesh.hosts.keys()];
    return names[this.#dials++ % names.length] ?? '*';
  }

  async #connect() {
    const run = this.#run;
    const plain = run.mesh.platform({
      dialled: (line) => (this.line = Object.assign(line, { bytesPerSecond: this.#bytesPerSecond })),
    });
    const platform = { ...plain, dial: (_, listener) => plain.dial(this.#nextGateway(), listener) };
    const token = run.mesh.tokenWith({ login: ++this.#logins }, this.identity);
    try {
      this.client = await connectOn(platform, world, { url: ['a', 'b', 'c'], token, timeoutSeconds: 120 });
      this.client.onError((error) => run.complain(`${this.identity} was told: ${error.message}`));
      run.seams.watch(this.client);
      run.count('logins');
    } catch (error) {
      // An older socket's resume can still be on its way, and be the newer login.
      if ((error as Error).cause !== 'Replaced') throw error;
    }
  }

  #act() {
    const run = this.#run;
    const { client } = this;
    const [x, , z] = client.me.latestPosition;
    const towards = (offset, reach) => (Math.abs(offset) > reach ? -Math.sign(offset) : run.random() * 2 - 1) * 6;
    client.input({ x: towards(x - (client.me.scopeKey === 'plaza' ? 500 : 0), 12), z: towards(z - 1.5, 3) });

    void this.#note();
    const other = run.pick([...client.all('trader'), ...client.all('player')]);
    if (other && run.random() < 0.5) void this.#command('pay', other.id);

    if (run.random() < 0.3) void this.#deal();

    const luck = run.random();
    if (luck < 0.03) void client.logout();
    else if (luck < 0.05) client.close();
    else if (luck < 0.25) void run.ask(door, 'sys.open', { party: run.pick(parties), members: [client.me.id] });
    else if (luck < 0.28) void run.ask(door, 'sys.close', { party: run.pick(parties) });
  }

  async #note() {
    const line = `${this.identity} ${this.sent.length}`;
    this.sent.push(line);
    const isAcknowledged = await this.#command('note', { line, scrawl: scrawlOf(line), login: this.#logins });
    if (isAcknowledged) this.acknowledged.push(line);
    return isAcknowledged === true;
  }

  async #deal() {
    const name = `${this.identity}'s deal ${this.deals.size}`;
    this.deals.set(name, undefined);
    this.deals.set(name, await this.#command('deal', { name, backsOut: this.#run.random() < 0.2 }));
  }

  /** Whether it was applied; nothing if the client was closed before it could hear. */
  async #command(name, payload) {
    this.unanswered++;
    try {
      await this.client.command(name, payload);
      return true;
    } catch (error: any) {
      if (error.code === 'Stopped') return undefined;
      const isExplained = error.code === 'Refused' || (error.code === 'Timeout' && this.#run.counts.waitsInVain > 0);
      if (!isExplained) this.#run.complain(`${name} failed: ${error.message}`);
      return false;
    } finally {
      this.unanswered--;
    }
  }
}
