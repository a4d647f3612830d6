// Guests who come, enter a vault of their own, and are erased while the faults go on. The game's hook discards the vault.

import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'seamline/client';
import type { RemoteLine } from '../../transport/admin/line.ts';
import { until } from '../support/until.ts';
import { type Ask, vaultOf } from './census.ts';
import { world } from './game.mjs';

export class Leavers {
  /** Those whose vaults are known to exist. */
  readonly #guests: { identity: string; pawn: string }[] = [];
  /** The secrets of those whose erasure has been acknowledged. */
  readonly erased: string[] = [];
  readonly #troubles: string[] = [];
  #client: any;
  #isResting = false;
  #isStopped = false;
  #playing: Promise<void> | undefined;

  constructor(
    private readonly urls: readonly string[],
    private readonly line: RemoteLine,
  ) {}

  start(): void {
    this.#playing = this.#play().catch((error: Error) => void this.#troubles.push(error.message));
  }

  /** Lets the last one be erased. */
  async rest(): Promise<void> {
    this.#isResting = true;
    await Promise.race([this.#playing, delay(45_000, undefined, { ref: false })]);
    this.#client?.close();
    this.#isStopped = true;
    await this.line.close();
  }

  async #play(): Promise<void> {
    while (!this.#isResting) {
      const client: any = (this.#client = await connect(world, { url: [...this.urls], timeoutSeconds: 120 }));
      const { identity } = client;
      await client.command('hide', `secret of ${identity}`);
      while (client.status !== 'closed' && client.me?.scopeKey === '') await delay(100);
      this.#guests.push({ identity, pawn: client.me.id });
      const isOnline = this.#guests.length % 2 === 0;
      if (!isOnline) await client.logout();
      const erase = () => this.line.ask(`session/${identity}`, 'sys.erase', undefined, { key: identity });
      while (
        await erase().then(
          () => false,
          () => true,
        )
      ) {
        if (this.#isStopped) return;
        await delay(500);
      }
      this.erased.push(`secret of ${identity}`);
      // Not so fast that the address runs out of new guests.
      await delay(2000);
      const { reason } = await client.closed;
      if (isOnline && reason !== 'Erased') this.#troubles.push(`${identity} was closed as ${reason}`);
    }
  }

  /** For a restored world, where an erasure may be under way. A census passes over discarded vaults, so each must be explained. */
  async auditVaults(ask: Ask): Promise<string[]> {
    const violations: string[] = [];
    for (const { identity, pawn } of this.#guests) {
      if (!(await ask(vaultOf(identity), 'sys.describe')).discarded) continue;
      const ranOnce = async () =>
        (await ask('entity/registry:town', 'sys.describe')).serverState.erased.filter((id) => id === pawn).length === 1;
      await until('the erase hook', ranOnce).catch(() =>
        violations.push(`the vault of ${identity} is discarded, but its erase hook has not run once`),
      );
    }
    return violations;
  }

  async audit(ask: Ask) {
    const violations = [...this.#troubles];
    const exists = (to: string) =>
      ask(to, 'sys.describe').then(
        () => true,
        ({ code }) => code !== 'NotFound',
      );
    const { erased } = (await ask('entity/registry:town', 'sys.describe')).serverState;
    for (const { identity, pawn } of this.#guests) {
      const runs = erased.filter((id) => id === pawn).length;
      if (runs !== 1) violations.push(`the erase hook of ${identity} ran ${runs} times`);
      if ((await exists(`entity/${pawn}`)) || (await exists(`session/${identity}`)))
        violations.push(`${identity} is still there`);
      const { discarded } = await ask(vaultOf(identity), 'sys.describe');
      if (!discarded) violations.push(`the vault of ${identity} is not discarded`);
    }
    return { erasures: this.#guests.length, violations: violations.map((violation) => `erasure: ${violation}`) };
  }
}
