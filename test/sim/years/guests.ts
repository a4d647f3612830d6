// A guest who comes once and stays away, while a host's clock may be years ahead.

import { connectOn } from '../../../client/connect.ts';
import { sleep } from '../../../transport/clock/clock.ts';
import { hello } from '../../support/raw-client.ts';
import type { LastingFault } from '../lasting.ts';
import type { Run } from '../run.ts';
import { world } from './game.ts';

export const clockSetAhead: LastingFault = {
  async start(run) {
    run.clockErrorMs = 86_400_000 * run.pick([366, 3650]);
    // Only a coordinator's clock, or one that a restart goes on from, becomes mesh time.
    run.killAll();
    await sleep(run.mesh.clock, 100);
    for (let count = 0; count < 3; count++) run.addHost();
    run.clockErrorMs = 0;
  },
};

export class Guest {
  #first: { token: string; pawn: string } | undefined;

  constructor(private readonly run: Run) {}

  async visit() {
    const client = await this.#connect(this.run.mesh.tokenFor('absentee'));
    this.#first = { token: client.token, pawn: client.me.id };
    await client.logout();
  }

  /** Another guest's first login, which is given up halfway. A crash may then leave the pawn in its session's outbox. */
  async giveUp() {
    const { run } = this;
    const token = run.mesh.tokenFor('hasty');
    await sleep(run.mesh.clock, run.random() * 8000);
    const line = run.mesh.platform().dial(run.pickHost()?.node.name ?? '*', {
      opened() {
        line.send(hello({ client: 'hasty', token }));
        run.mesh.clock.setTimeout(() => line.close(), run.pick([1, 10, 50, 200]));
      },
      message() {},
      closed() {},
    });
  }

  /** Their token still gives them their pawn. */
  async isKept() {
    if (!this.#first) return [];
    const { token, pawn } = this.#first;
    return this.#connect(token).then(
      ({ me }) => (me.id === pawn ? [] : [`the guest's ${pawn} is gone`]),
      ({ message }) => [`the guest was refused: ${message}`],
    );
  }

  #connect(token: string): Promise<any> {
    const { run } = this;
    const plain = run.mesh.platform();
    const platform = { ...plain, dial: (_, listener) => plain.dial(run.pickHost()?.node.name ?? '*', listener) };
    return connectOn(platform, world, { url: 'a', token, timeoutSeconds: 120 });
  }
}
