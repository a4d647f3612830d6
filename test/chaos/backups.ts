// Exports that are taken while the world is played and abused, and the audit of each as a restored world.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'seamline/client';
import { importWorld, startHost } from 'seamline/host';
import { readArchive } from '../../transport/store/archive-file.ts';
import { seamline } from '../cluster/seamline.ts';
import type { Ask } from './census.ts';
import { commandFaults, type PlayerRecord } from './checkers.ts';
import { startingGold, world } from './game.mjs';
import type { Load } from './load.ts';
import type { Rig } from './rig.ts';

/** These hold a world against replies that came after the export. */
const laterReplies = /^(commandsMissing|goldUnlikeReplies):/;

export class Backups {
  readonly #folder = mkdtempSync(join(tmpdir(), 'seamline-backups-'));
  /** Each with what had been acknowledged before it began. */
  readonly #taken: { file: string; players: PlayerRecord[] }[] = [];
  readonly #failures: string[] = [];

  constructor(
    private readonly rig: Rig,
    private readonly load: Load,
  ) {}

  async take(): Promise<void> {
    const file = join(this.#folder, `${performance.now()}.seamline`);
    const players = this.load.bots.map(({ identity, pawns, acknowledged }) => ({
      identity,
      pawns,
      acknowledged: [...acknowledged],
      troubles: [],
    }));
    const erased = [...(this.load.leavers?.erased ?? [])];
    const startedAt = performance.now();
    const { code, output } = await seamline('export', file, ...this.rig.storeFlags);
    // One fault stops every NATS server, and an export that starts just then is right to say so.
    if (code !== 0 && this.rig.storeDownAt > startedAt && output.includes('Could not reach NATS')) return;
    if (code !== 0) return void this.#failures.push(`An export failed: ${output}`);
    this.#taken.push({ file, players });
    for await (const line of readArchive(file)) {
      const text = JSON.stringify(line);
      for (const secret of erased) if (text.includes(secret)) this.#failures.push(`A later export has the ${secret}.`);
    }
  }

  /** Restores at most that many, evenly spread and with the last among them, and deletes them all. */
  async audit(most: number) {
    const { length } = this.#taken;
    const chosen = this.#taken.filter((_, index) => (length - 1 - index) % Math.ceil(length / most) === 0);
    const violations = [...this.#failures];
    for (const { file, players } of chosen) {
      const found = await this.#restore(file, players).catch((error: Error) => [error.message]);
      violations.push(...found.map((violation) => `In a restored export, ${violation}`));
    }
    rmSync(this.#folder, { recursive: true });
    return { exports: length, exportsAudited: chosen.length, violations };
  }

  async #restore(file: string, players: readonly PlayerRecord[]): Promise<string[]> {
    const { load } = this;
    const data = `${file}.data`;
    await importWorld(file, { data });
    const host: any = await startHost(this.rig.game, { data, port: 0, onProblem: () => {} });
    const clients: { close(): void }[] = [];
    try {
      // A census finds only the pawns that are in containers.
      for (const { token } of [...load.bots, ...load.watchers])
        clients.push(
          await connect(world, { url: `${host.url.replace('http', 'ws')}/play`, token, timeoutSeconds: 60 }),
        );
      const ask: Ask = (to, name, payload) => host.ask(to, name, payload, { timeoutSeconds: 20 });
      const { violations, census } = await load.audit(ask);
      violations.push(...((await load.leavers?.auditVaults(ask)) ?? []));
      const gold = census.accounts.reduce((sum, { serverState }) => sum + serverState.gold, 0);
      const goldDelta = gold - load.trades.accounts.length * startingGold;
      return [
        ...violations.filter((violation) => !laterReplies.test(violation)),
        ...(goldDelta === 0 ? [] : [`goldDelta: ${goldDelta}`]),
        ...commandFaults(players, census.entities).missing.map((command) => `${command} is missing`),
      ];
    } finally {
      for (const client of clients) client.close();
      await host.stop();
    }
  }
}
