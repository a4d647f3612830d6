// Players roam endless land, build and raze containers on it, and mail wolves that they have left behind.

import { parseCellId } from '../../../runtime/schema/land.ts';
import { sleep } from '../../../transport/clock/clock.ts';
import { insist } from '../liveness.ts';
import { Player } from '../player.ts';
import { Recuts } from '../recuts.ts';
import type { Run } from '../run.ts';
import type { Scenario, ScenarioKind } from '../scenario.ts';
import { driving } from './carts.ts';
import { caveReports, delve, portalsStored, wayOut } from './caves.ts';
import { madeForPlayers, pokes, populatedOnce, razed } from './checkers.ts';
import { gameOf } from './game.ts';
import { walking } from './paths.ts';
import { Walls, wallsStored } from './walls.ts';
import { world } from './world.ts';

/** A pawn that has lost its player, a watch that has lost its host, and a look all run out within this time. */
const quietSeconds = 90;

class Settler extends Player {
  readonly #wolves = new Set<string>();

  protected act() {
    const { run, client } = this;
    for (const { id } of client.all('wolf')) this.#wolves.add(id);
    (run.scenario as Land).walls.look(client);
    if (run.seed % 3 === 0 && run.random() < 0.7) {
      const command = delve(run, client);
      return command && void this.command(...command);
    }
    if (run.seed % 3 === 2 && run.random() < 0.2) return void this.command(run.pick(['mount', 'mount', 'dismount']));
    const draw = run.random();
    if (draw < 0.15) client.input({ x: run.pick([-20, 20]) });
    else if (draw < 0.3) void this.command('build', run.pick([0, 1, 2, 3]));
    else if (draw < 0.6) void this.command('raze');
    else if (this.#wolves.size > 0) void this.command('poke', run.pick([...this.#wolves]));
  }

  protected async ping() {
    return (await this.command('ping')) === true;
  }

  protected override halt() {
    if (this.client && this.client.status !== 'closed') this.client.input({ x: 0 });
  }
}

class Land implements Scenario {
  readonly #recuts: Recuts;
  #thoughts = 0;
  readonly #pathFaults = new Set<string>();
  readonly reports = new RegExp(`could not find a path: it waited|${caveReports.source}`, 'i');
  readonly #strayThoughts = new Set<string>();
  readonly #falls = new Set<string>();
  readonly invariants = { driving, madeForPlayers, wallsStored, walking };
  readonly checkers = {
    populatedOnce,
    pokes,
    razed,
    portalsStored,
    unseen: (findings) => this.#recuts.unseen(findings),
  };
  readonly walls: Walls;
  readonly verdicts = {
    walls: () => this.walls.verdict(),
    merged: () => this.#recuts.merged(),
    frozen: () => [...this.#strayThoughts].map((id) => `${id} ran with no player near`),
    grounded: () => [...this.#falls],
    paths: () => [...this.#pathFaults],
    wayOut: () => wayOut(this.run),
    deserted: () => this.#desert(),
  };

  constructor(readonly run: Run) {
    this.walls = new Walls(run);
    this.#recuts = new Recuts(run);
  }

  game(host: string) {
    const game = gameOf({
      // Bodies nearly double the cost of a seed.
      hasBodies: this.run.seed % 3 === 1,
      hasWalls: this.run.seed % 3 === 2,
      fell: (what) => void this.#falls.add(what),
      crossed: (scopeKey) => this.run.count(scopeKey === 'den/all' ? 'denEntries' : 'otherCrossings'),
      driven: () => this.run.count('drivenTicks'),
      misfit: this.walls.misfit,
      patrols: {
        // Few seeds have rovers, since each host that starts must build the navigation tiles again.
        isOn: this.run.seed % 6 === 2,
        faults: this.#pathFaults,
        arrived: () => this.run.count('arrivals'),
      },
      thought: (id) => {
        // A host that has lost both the bus and the store cannot learn that its pawns have gone.
        if (!this.run.weather.ailments.has(host)) this.#thoughts++;
        if (parseCellId(id)?.row) this.#strayThoughts.add(id);
      },
    });
    return this.#recuts.watch(game);
  }

  script() {
    return this.#recuts.play();
  }

  players() {
    return ['ann', 'bob'].map((identity, index) => new Settler(this.run, world, identity, index));
  }

  movable() {
    return ['wild--1-0', 'wild-1-0', 'wild-0-1', 'wild-0-0'];
  }

  probes() {
    const probe = (id) => [id, insist(this.run, Boolean, `container/${id}`, 'sys.describe')];
    return Object.fromEntries(this.movable().map(probe));
  }

  /** Once the players have gone, everything unloads. */
  async #desert(): Promise<string[]> {
    const { run } = this;
    for (const { client } of run.players) void client?.logout().catch(() => {});
    let live: string[] = [];
    for (let seconds = 0; seconds < quietSeconds; seconds += 3) {
      const before = this.#thoughts;
      await sleep(run.mesh.clock, 3000);
      const status = await run.ask('mesh', 'sys.describe');
      live = status?.value.containers.filter(({ state }) => state !== 'Unloaded').map(({ id }) => id) ?? ['the mesh'];
      if (live.length === 0 && this.#thoughts === before) return [];
    }
    return [`with no player online, these are still live: ${live.join(', ')}`];
  }
}

export const land: ScenarioKind = { create: (run) => new Land(run) };
