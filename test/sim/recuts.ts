// Splits and merges, as a fault that runs beside all the others in three seeds of four.

import { isPieceKey } from '../../runtime/base/actor-key.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { add, distance } from '../../runtime/math/vector.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { storedWorld } from './census.ts';
import type { Run } from './run.ts';
import type { Findings } from './scenario.ts';

const mergeSeconds = 30;

const namesPiece = ({ containerId }) => /#[0-3]+$/.test(containerId);

export class Recuts {
  readonly #sightings = new Set<string>();

  constructor(private readonly run: Run) {}

  /** Has every message's handler check its entity's location first. */
  watch<Game extends { '~model': any }>(game: Game): Game {
    const watched =
      (handler) =>
      (self, ...details) => {
        const { id, location, position } = self;
        const container = !location.containerId.includes(':') && self.resolve(location);
        const isWrong = container && distance(add(container.center, location.localPosition), position) > 0.01;
        if (isWrong || namesPiece(location)) this.#sightings.add(`${id} was at ${JSON.stringify(location)}`);
        return handler(self, ...details);
      };
    const { world, behaviours: own } = game['~model'];
    const behaviours = [...world.kinds.values()].map(({ index, keyed }) => ({
      ...own[index],
      messages: new Map([...own[index].messages].map(([name, handler]) => [name, keyed ? handler : watched(handler)])),
    }));
    return { ...game, '~model': { ...game['~model'], behaviours } };
  }

  async play() {
    const { run } = this;
    const random = seededRandom(`recuts ${run.seed}`);
    while (run.seed % 4 !== 1) {
      await sleep(run.mesh.clock, Math.ceil(random() * 1200));
      if (run.isHalted) return;
      const sims = run.healthy.flatMap(({ node }) => node.work.simulations);
      const peopled = sims.filter(({ place, entities }) => place.shape === 'box' && entities.byId.size > 0);
      const { place } = peopled[Math.floor(random() * peopled.length)] ?? {};
      if (!place) continue;
      const order = place.path && random() < 0.6 ? 'merge' : 'split';
      const container = order === 'merge' && random() < 0.5 ? place.id : place.name;
      run.trace(`${order} ${container}`);
      void run.ask('mesh', `sys.${order}`, { container }).then((done) => done && run.count(`${order}s`));
    }
  }

  /** No handler, script, client or saved location has been given a piece. */
  unseen({ live, players, stored }: Findings): string[] {
    const saved = stored.all('meta').flatMap((row) => row?.saved ?? []);
    const shown = players.flatMap(({ client }) => (client?.status === 'playing' ? client.me : []));
    const wrong = [...live, ...saved, ...shown].filter(({ location }) => location && namesPiece(location));
    return [...this.#sightings, ...wrong.map(({ location }) => `a location names ${location.containerId}`)].slice(0, 3);
  }

  /** Once everything is told to merge, no piece is listed or has an entity. */
  async merged(): Promise<string[]> {
    const { run } = this;
    for (let seconds = 0; ; seconds += 3) {
      const { imageOf, entities } = await storedWorld(run.mesh.store);
      const listed = [...(imageOf('mesh').get('splits')?.keys() ?? [])];
      const left = [
        ...listed.map((key) => `${key} is still split`),
        ...entities.filter(({ at }) => isPieceKey(at)).map(({ id, at }) => `${id} is still in ${at}`),
      ];
      if (left.length === 0 || seconds >= mergeSeconds) return left;
      const status = await run.ask('mesh', 'sys.describe');
      for (const { id, pieces } of status?.value.containers ?? [])
        if (pieces.length > 0) await run.ask('mesh', 'sys.merge', { container: id });
      await sleep(run.mesh.clock, 3000);
    }
  }
}
