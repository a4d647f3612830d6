import type { SeamlineError } from '../runtime/base/error.ts';
import { limits } from '../runtime/base/limits.ts';
import { checkFields, checkFlag, checkNumber } from '../runtime/base/value.ts';
import type { PortalWindow } from '../runtime/interest/windows.ts';
import { distanceToBox } from '../runtime/math/box.ts';
import { intoFrame } from '../runtime/math/frame.ts';
import type { Vec3 } from '../runtime/math/vector.ts';
import { cellId, type CellIndexes, cellOf, cellsNear, type LandModel, landOf } from '../runtime/schema/land.ts';
import type { WorldModel } from '../runtime/schema/model.ts';
import { CellGeometry } from '../runtime/topology/cell-geometry.ts';
import { type Off, safely } from './listeners.ts';
import type { Platform } from './platform.ts';
import type { DrawnCell } from './types.ts';

/** A cell comes this far beyond what can be seen, and goes twice as far beyond. */
const marginMetres = 32;
/** The cells are chosen again when the pawn has gone about this far. */
const surveyMetres = 8;
/** Cells are given out until a tick has had this much of the page's time, or this many. */
const budget = { ms: 4, cells: 4 };

type Viewer = Readonly<{ scopeKey: string; position: Vec3 }>;
type Sight = Readonly<{ me: Viewer; windows: readonly PortalWindow[] }>;
type Wanted = readonly [scopeKey: string, land: LandModel, indexes: CellIndexes];

/** Instances of one template have cells of the same ids. */
const keyOf = ([scopeKey, land, indexes]: Wanted): string => `${cellId(land.id, ...indexes)} ${scopeKey}`;

interface Watcher {
  readonly callback: (cell: DrawnCell) => unknown;
  /** By key: each cell that it has been given, and what it returned. */
  readonly shown: Map<string, readonly [DrawnCell, unknown]>;
  readonly radius: number;
  readonly looksThroughWindows: boolean;
  /** Those that it is yet to be given, the nearest last; and where the pawn was when they were chosen. */
  pending: Wanted[];
  spot: string;
}

/** Tells a page which cells of endless land to draw, a few in each tick, and has cells generated for its prediction. */
export class DrawnCells {
  readonly geometry: CellGeometry;
  readonly #watchers = new Set<Watcher>();
  #timer: unknown;
  #ticks = 0;

  constructor(
    private readonly platform: Platform,
    private readonly world: WorldModel,
  ) {
    this.geometry = new CellGeometry(world, true);
  }

  start(sightNow: () => Sight | undefined, report: (error: SeamlineError) => void): void {
    this.#timer = this.platform.setTimeout(() => {
      this.start(sightNow, report);
      const sight = sightNow();
      if (sight) this.#show(sight);
      this.geometry.buildAhead(this.#ticks++);
      for (const error of this.geometry.takeErrors()) report(error);
    }, 1000 / this.world.tickRate);
  }

  watch(callback: Watcher['callback'], options: unknown): Off {
    const { interest } = this.world;
    const given = checkFields(options, "onCell's options", ['radius', 'windows']);
    const looksThroughWindows = checkFlag(given.windows, 'windows');
    const radius = checkNumber(given.radius ?? interest.viewRadius + interest.exitMargin, 'radius', 0, 2e6);
    const watcher: Watcher = { callback, radius, looksThroughWindows, shown: new Map(), pending: [], spot: '' };
    this.#watchers.add(watcher);
    return () => {
      this.#watchers.delete(watcher);
      takeBack(watcher, () => true);
    };
  }

  stop(): void {
    this.platform.clearTimeout(this.#timer);
  }

  #show({ me, windows }: Sight): void {
    const until = this.platform.now() + budget.ms;
    const here = { scopeKey: me.scopeKey, position: me.position };
    const beyond = windows.map(({ scopeKey, pose }) => ({ scopeKey, position: intoFrame(pose, here.position) }));
    for (const watcher of this.#watchers) {
      survey(watcher, watcher.looksThroughWindows ? [here, ...beyond] : [here], this.world);
      for (let count = 0; count < budget.cells && watcher.pending.length > 0; count++) {
        if (!this.#watchers.has(watcher) || (count > 0 && this.platform.now() > until)) break;
        const wanted = watcher.pending.pop()!;
        const [scopeKey, land, indexes] = wanted;
        const cell = { ...cellOf(land, ...indexes), scopeKey, geometry: this.geometry.at(scopeKey, indexes).specs };
        let undo: unknown;
        safely(() => (undo = watcher.callback(cell)));
        watcher.shown.set(keyOf(wanted), [cell, undo]);
        // A callback may stop its own watch.
        if (!this.#watchers.has(watcher)) takeBack(watcher, () => true);
      }
    }
  }
}

function survey(watcher: Watcher, viewers: readonly Viewer[], world: WorldModel): void {
  const spot = viewers
    .map(
      ({ scopeKey, position: [x, , z] }) =>
        `${Math.round(x / surveyMetres)} ${Math.round(z / surveyMetres)} ${scopeKey}`,
    )
    .join();
  if (spot === watcher.spot) return;
  watcher.spot = spot;
  const views = viewers.flatMap((viewer) => {
    const land = landOf(world, viewer.scopeKey);
    if (!land) return [];
    return {
      ...viewer,
      land,
      radius: Math.min(watcher.radius, limits.cellsInRadius * Math.min(land.size[0], land.size[2])),
    };
  });
  takeBack(watcher, (cell) =>
    views.every(
      ({ scopeKey, position, radius }) =>
        cell.scopeKey !== scopeKey || distanceToBox(cell, [position[0], 0, position[2]]) > radius + 2 * marginMetres,
    ),
  );
  const near = views.flatMap(({ scopeKey, land, position, radius }) =>
    cellsNear(land, position, radius + marginMetres).map((indexes): Wanted => [scopeKey, land, indexes]),
  );
  // Two windows can look on the same cells.
  const unique = [...new Map(near.map((wanted) => [keyOf(wanted), wanted]))];
  watcher.pending = unique.flatMap(([key, wanted]) => (watcher.shown.has(key) ? [] : [wanted])).reverse();
}

function takeBack({ shown }: Watcher, isGone: (cell: DrawnCell) => boolean): void {
  for (const [key, [cell, undo]] of shown)
    if (isGone(cell) && shown.delete(key) && typeof undo === 'function') safely(() => undo());
}
