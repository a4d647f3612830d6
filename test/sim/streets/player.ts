// A player who walks, pays, and notes what the server has acknowledged.

import { Player } from '../player.ts';
import { scrawlOf } from './checkers/odd-keys.ts';
import type { Streets } from './scenario.ts';
import { door, parties, world } from './world.ts';

export class Townsman extends Player {
  /** Every note sent, in order, and those whose commands were acknowledged. */
  readonly sent: string[] = [];
  readonly acknowledged: string[] = [];
  /** Whether each deal was made, if its command has said. */
  readonly deals = new Map<string, boolean | undefined>();

  constructor(
    private readonly streets: Streets,
    identity: string,
    index: number,
  ) {
    super(streets.run, world, identity, index);
  }

  protected override arrived() {
    this.streets.seams.watch(this.client);
  }

  protected override halt() {
    this.client?.input({ x: 0, z: 0 });
  }

  protected act() {
    const run = this.run;
    const { client } = this;
    const [x, , z] = client.me.latestPosition;
    const towards = (offset, reach) => (Math.abs(offset) > reach ? -Math.sign(offset) : run.random() * 2 - 1) * 6;
    client.input({ x: towards(x - (client.me.scopeKey === 'plaza' ? 500 : 0), 12), z: towards(z - 1.5, 3) });

    void this.ping();
    const other = run.pick([...client.all('trader'), ...client.all('player')]);
    if (other && run.random() < 0.5) void this.command('pay', other.id);

    if (run.random() < 0.3) void this.#deal();

    const luck = run.random();
    if (luck < 0.03) void client.logout();
    else if (luck < 0.05) client.close();
    else if (luck < 0.25) void run.ask(door, 'sys.open', { party: run.pick(parties), members: [client.me.id] });
    else if (luck < 0.28) void run.ask(door, 'sys.close', { party: run.pick(parties) });
  }

  protected async ping() {
    const line = `${this.identity} ${this.sent.length}`;
    this.sent.push(line);
    const isAcknowledged = await this.command('note', { line, scrawl: scrawlOf(line), login: this.logins });
    if (isAcknowledged) this.acknowledged.push(line);
    return isAcknowledged === true;
  }

  async #deal() {
    const name = `${this.identity}'s deal ${this.deals.size}`;
    this.deals.set(name, undefined);
    this.deals.set(name, await this.command('deal', { name, backsOut: this.run.random() < 0.2 }));
  }
}
