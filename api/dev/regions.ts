import type { Vec3 } from '../../runtime/math/vector.ts';
import type { MeshStatus } from '../../runtime/schema/status.ts';
import type { MeshRegion } from '../../transport/wire/dev-protocol.ts';

const areaOf = ({ size }: MeshRegion): number => size[0] * size[2];

/** A scope's loaded containers and their open pieces, largest first. */
export function regionsIn({ containers }: MeshStatus, scopeKey: string): MeshRegion[] {
  return containers
    .filter((container) => container.scopeKey === scopeKey && container.state !== 'Unloaded')
    .flatMap((container) => [container, ...container.pieces.filter(({ phase }) => phase === 'Open')])
    .map(({ id, host, state, center, size }) => ({ id, host: state === 'Starting' ? null : host, center, size }))
    .filter((region) => areaOf(region) > 0)
    .sort((a, b) => areaOf(b) - areaOf(a));
}

export const covers = ({ center, size }: Pick<MeshRegion, 'center' | 'size'>, point: Vec3): boolean =>
  [0, 2].every((axis) => Math.abs(point[axis] - center[axis]) <= size[axis] / 2);
