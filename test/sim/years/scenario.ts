// What a world needs to run for years, around a small game of coins that are traded and handed over.

import { Player } from '../player.ts';
import type { Run } from '../run.ts';
import type { Findings, Scenario, ScenarioKind } from '../scenario.ts';
import { watchCrows } from './crows.ts';
import { dens, discardDens, forgotten, petMail } from './dens.ts';
import { Erasures, estatesIn, sessionsForgotten } from './erasures.ts';
import { fields, world } from './game.ts';
import { clockSetAhead, Guest } from './guests.ts';
import { Patches } from './patches.ts';
import { SearchTables } from './search.ts';

class Farmer extends Player {
  constructor(
    run: Run,
    identity: string,
    index: number,
    private readonly pawns: Set<string>,
    private readonly strayings: string[],
  ) {
    super(run, world, identity, index);
  }

  protected arrived() {
    watchCrows(this.run, this.client, this.strayings);
  }

  protected act() {
    const { run } = this;
    if (!this.isPlaying || this.unanswered > 2) return;
    this.pawns.add(this.client.me.id);
    const dice = run.random();
    if (dice < 0.1) this.client.logout().catch(() => {});
    else if (dice < 0.3) void this.command('mint', null);
    else if (dice < 0.5) void this.command('cross', run.pick(fields));
    else if (dice < 0.6) void this.command('visit', run.pick(dens));
    else void this.command('pay', run.pick([...this.pawns, 'bank:town']));
  }

  protected async ping() {
    return (await this.command('cross', fields[0])) === true;
  }
}

/** Each player and the bank start with 10 coins, and an erased player's go to the bank. */
function coins({ stored }: Findings) {
  const gain = stored.entities
    .filter(({ state }) => state?.coins !== undefined)
    .reduce((sum, { id, state }) => sum + state.coins - (id.startsWith('purse:') ? 0 : 10), 0);
  const excess = gain - 10 * estatesIn(stored).length;
  return excess === 0 ? [] : [`${excess} coins have come from nowhere`];
}

function create(run: Run): Scenario {
  const tables = new SearchTables(run);
  const erasures = new Erasures(run);
  const pawns = new Set<string>();
  const strayings: string[] = [];
  const patches = new Patches(run);
  const guest = new Guest(run);
  return {
    game: () => patches.game,
    players: () => ['ann', 'bob'].map((identity, index) => new Farmer(run, identity, index, pawns, strayings)),
    script: () => Promise.all([discardDens(run), erasures.order(), patches.operate(), guest.visit(), guest.giveUp()]),
    findings: () => erasures.findings(),
    movable: () => fields,
    sink: (clock) => tables.sinkOn(clock),
    checkers: {
      coins,
      erased: (findings) => erasures.check(findings),
      sessionsForgotten,
      tripsKept: (findings) => patches.tripsKept(findings),
      forgotten,
      petMail,
      searchEqual: (findings) => tables.equal(findings),
    },
    invariants: { searchCommitted: (findings) => tables.committed(findings) },
    verdicts: {
      sideBySide: () => patches.sideBySide,
      misfitServed: () => patches.misfitServed(),
      guestKept: () => guest.isKept(),
      arcs: () => strayings,
      searchOrder: () => tables.faults,
    },
    faults: { databaseDown: () => tables.goDown(), databaseEmptied: () => tables.empty() },
    gentleFaults: ['databaseDown', 'databaseEmptied'],
    reports: /The search database cannot be written|is refused, and this one plays on|does not fit the stored world/,
  };
}

export const years: ScenarioKind = { create, lastingFaults: { clockSetAhead } };
