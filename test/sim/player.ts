// One identity, which logs in and out, walks, pays, and notes what the server has acknowledged.

import { connectOn } from '../../client/connect.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { door, game, parties } from './game.ts';
import type { Run } from './run.ts';

export class Player {
  client: any;
  line: any;
  /** Every note sent, in order, and those whose commands were acknowledged. */
  readonly sent: string[] = [];
  readonly acknowledged: string[] = [];
  unanswered = 0;
  readonly identity: string;
  readonly #run: Run;
  readonly #token: string;

  constructor(run: Run, identity: string) {
    this.identity = identity;
    this.#run = run;
    this.#token = run.mesh.tokenFor(identity);
  }

  get isPlaying() {
    return this.client?.status === 'playing';
  }

  async play() {
    const run = this.#run;
    while (!run.isHalted) {
      if (!this.client || this.client.status === 'closed') await this.#logIn();
      else this.#act();
      await sleep(run.mesh.clock, 100 * Math.ceil(run.random() * 5));
    }
    this.client?.input({ x: 0, z: 0 });
  }

  async #logIn() {
    const run = this.#run;
    const platform = run.mesh.platform({ dialled: (line) => (this.line = line) });
    try {
      this.client = await connectOn(platform, game.world, { url: '*', token: this.#token, timeoutSeconds: 60 });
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

    const line = `${this.identity} ${this.sent.length}`;
    this.sent.push(line);
    this.#command('note', line, () => this.acknowledged.push(line));
    const other = run.pick([...client.all('trader'), ...client.all('player')]);
    if (other && run.random() < 0.5) this.#command('pay', other.id, () => {});

    const luck = run.random();
    if (luck < 0.03) void client.logout();
    else if (luck < 0.05) client.close();
    else if (luck < 0.25) void run.ask(door, 'sys.open', { party: run.pick(parties), members: [client.me.id] });
    else if (luck < 0.28) void run.ask(door, 'sys.close', { party: run.pick(parties) });
  }

  #command(name, payload, acknowledged) {
    this.unanswered++;
    this.client
      .command(name, payload)
      .then(acknowledged, (error) => {
        if (error.code !== 'Stopped') this.#run.complain(`${name} failed: ${error.message}`);
      })
      .finally(() => this.unanswered--);
  }
}
