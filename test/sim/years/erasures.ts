// An operator erases one player again and again, online or not, who starts afresh. The hook leaves the coins to the bank.

import { sleep } from '../../../transport/clock/clock.ts';
import { journalsWith } from '../../support/traces.ts';
import { storedWorld } from '../census.ts';
import type { Player } from '../player.ts';
import type { Run } from '../run.ts';
import type { Findings } from '../scenario.ts';
import { repeats } from '../tally.ts';

export const secretOf = (pawn: string) => `secret of ${pawn}`;

/** The pawns whose hooks have run. */
export const estatesIn = (stored: Findings['stored']): string[] => stored.ofKind('bank')[0]?.serverState.estates ?? [];

export class Erasures {
  /** The pawns that a player had before an erasure which was acknowledged. */
  readonly #promised = new Set<string>();
  #asked = 0;

  constructor(private readonly run: Run) {}

  async order() {
    const { run } = this;
    for (;;) {
      await sleep(run.mesh.clock, 500 + 100 * Math.ceil(run.random() * 30));
      if (run.isHalted) return;
      void this.#erase(run.players[0], `erasure ${++this.#asked}`);
    }
  }

  /** Asks until it is answered. A player who has not logged in yet is not found. */
  async #erase({ identity, client }: Player, key: string) {
    const { run } = this;
    const pawn = client?.me?.id;
    for (let tries = 0; !(await run.ask(`session/${identity}`, 'sys.erase', undefined, { key })); tries++) {
      if (tries === 3) return;
    }
    run.trace(`${key} is done`);
    run.count('erasures');
    if (pawn) this.#promised.add(pawn);
  }

  async findings() {
    const { store } = this.run.mesh;
    const traces: string[] = [];
    for (const pawn of estatesIn(await storedWorld(store))) {
      for (const name of await journalsWith(store, secretOf(pawn))) traces.push(`${name} still has ${pawn}`);
    }
    return { traces };
  }

  check({ stored, traces }: Findings & { traces: string[] }) {
    const estates = estatesIn(stored);
    return [
      ...traces,
      ...[...this.#promised].filter((id) => !estates.includes(id)).map((id) => `the hook of ${id} has not run`),
      ...repeats(estates).map((id) => `the hook of ${id} ran twice`),
      ...stored.entities.filter(({ id }) => estates.includes(id)).map(({ id }) => `${id} has outlived its hook`),
      ...(estates.length > this.#asked ? [`${this.#asked} asks have erased ${estates.length} pawns`] : []),
      ...stored.all('erasures').map(() => 'an erasure has not ended'),
    ];
  }
}

/** Nobody keeps counters for a session whose journal is gone. */
export function sessionsForgotten({ stored }: Findings) {
  const accounts = new Map(stored.journals.map(({ name, image }) => [name, image.get('peers')]));
  return stored.journals.flatMap(({ name, image }) =>
    [...(image.get('peers') ?? [])]
      .filter(([key, [, , isMet]]) => key.startsWith('s') && isMet && !accounts.get(key)?.has(name))
      .map(([key]) => `${name} counts on ${key}, which does not know it`),
  );
}
