import { checkVector } from '../math/check.ts';
import { type Vec3, zero } from '../math/vector.ts';
import type { Place } from '../topology/place.ts';
import { Actions, type SelfDeps } from './actions.ts';

/** What `populate` and `linkChanged` are given. */
export class ContainerSelf extends Actions {
  readonly id: string;
  readonly scopeKey: string;
  readonly template: Place['template'];
  readonly part: Place['part'];
  /** Only for a cell of endless land. */
  readonly cell: { readonly column: number; readonly row: number } | null;
  readonly center: Vec3;
  readonly size: Vec3;

  constructor(deps: SelfDeps) {
    super(deps);
    const { place } = deps;
    this.id = place.id;
    this.scopeKey = place.scopeKey;
    this.template = place.template;
    this.part = place.part;
    this.cell = place.cell ? Object.freeze({ column: place.cell.column, row: place.cell.row }) : null;
    this.center = Object.freeze([...place.center]);
    this.size = Object.freeze([...(place.cell ?? place).size]);
  }

  protected get sender(): undefined {
    return undefined;
  }

  protected get standpoint(): Vec3 {
    return this.center;
  }

  protected spawnPoint(position: unknown): Vec3 {
    return checkVector(position ?? zero, 'position');
  }
}
