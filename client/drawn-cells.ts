import type { SeamlineError } from '../runtime/base/error.ts';
import { limits } from '../runtime/base/limits.ts';
import { checkFields, checkNumber } from '../runtime/base/value.ts';
import { distanceToBox } from '../runtime/math/box.ts';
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

interface Watcher {
  readonly callback: (cell: DrawnCell) => unknown;
  /** By id: each cell that it has been given, and what it returned. */
  readonly shown: Map<string, readonly [DrawnCell, unknown]>;
  readonly radius: number;
  /** Those that it is yet to be given, the nearest last; and where the pawn was when they were chosen. */
  pending: CellIndexes[];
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

  start(viewerNow: () => Viewer | undefined, report: (error: SeamlineError) => void): void {
    this.#timer = this.platform.setTimeout(() => {
      this.start(viewerNow, report);
      const viewer = viewerNow();
      if (viewer) this.#show(viewer);
      this.geometry.buildAhead(this.#ticks++);
      for (const error of this.geometry.takeErrors()) report(error);
    }, 1000 / this.world.tickRate);
  }

  watch(callback: Watcher['callback'], options: unknown): Off {
    const { interest } = this.world;
    const given = checkFields(options, "onCell's options", ['radius']).radius;
    const radius = checkNumber(given ?? interest.viewRadius + interest.exitMargin, 'radius', 0, 2e6);
    const watcher: Watcher = { callback, radius, shown: new Map(), pending: [], spot: '' };
    this.#watchers.add(watcher);
    return () => {
      this.#watchers.delete(watcher);
      takeBack(watcher, () => true);
    };
  }

  stop(): void {
    this.platform.clearTimeout(this.#timer);
  }

  #show(viewer: Viewer): void {
    const until = this.platform.now() + budget.ms;
    const { scopeKey } = viewer;
    const land = landOf(this.world, scopeKey);
    for (const watcher of this.#watchers) {
      survey(watcher, viewer, land);
      for (let count = 0; count < budget.cells && watcher.pending.length > 0; count++) {
        if (!this.#watchers.has(watcher) || (count > 0 && this.platform.now() > until)) break;
        const indexes = watcher.pending.pop()!;
        const cell = { ...cellOf(land!, ...indexes), scopeKey, geometry: this.geometry.at(scopeKey, indexes).specs };
        let undo: unknown;
        safely(() => (undo = watcher.callback(cell)));
        watcher.shown.set(cell.id, [cell, undo]);
        // A callback may stop its own watch.
        if (!this.#watchers.has(watcher)) takeBack(watcher, () => true);
      }
    }
  }
}

function survey(watcher: Watcher, { scopeKey, position }: Viewer, land: LandModel | undefined): void {
  const spot = `${Math.round(position[0] / surveyMetres)} ${Math.round(position[2] / surveyMetres)} ${scopeKey}`;
  if (spot === watcher.spot) return;
  watcher.spot = spot;
  const radius = land ? Math.min(watcher.radius, limits.cellsInRadius * Math.min(land.size[0], land.size[2])) : 0;
  const isFar = (cell: DrawnCell): boolean =>
    distanceToBox(cell, [position[0], 0, position[2]]) > radius + 2 * marginMetres;
  takeBack(watcher, (cell) => cell.scopeKey !== scopeKey || isFar(cell));
  const near = land ? cellsNear(land, position, radius + marginMetres) : [];
  watcher.pending = near.filter((indexes) => !watcher.shown.has(cellId(land!.id, ...indexes))).reverse();
}

function takeBack({ shown }: Watcher, isGone: (cell: DrawnCell) => boolean): void {
  for (const [cell, undo] of shown.values())
    if (isGone(cell) && shown.delete(cell.id) && typeof undo === 'function') safely(() => undo());
}
