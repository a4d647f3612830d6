// What stops a body. Hosts and pages both load it, so a predicted player meets the same walls as the real one.
import { type PieceSpec, rotate, type Vec3, yaw } from 'seamline';
import { aperture, type DoorName, doors, gatehouse, groundY, rooms, townRadius } from './layout.ts';

type Span = readonly [from: number, to: number];
interface Block {
  readonly id: string;
  readonly box: Vec3;
  readonly position: Vec3;
}

/** Higher than anything can be thrown, whatever the page draws. */
const wallSpan: Span = [groundY, groundY + 8];
/** A body that is half through a door needs this much room behind it. */
const porchMetres = 2;

const block = (id: string, x: Span, y: Span, z: Span): Block => ({
  id,
  box: [x[1] - x[0], y[1] - y[0], z[1] - z[0]],
  position: [(x[0] + x[1]) / 2, (y[0] + y[1]) / 2, (z[0] + z[1]) / 2],
});

const ground = block('ground', [-60, 60], [groundY - 2, groundY], [-60, 60]);

/** Three walls of a yard that stretches along +z. */
const yard = (halfWidth: number, [front, back]: Span): Block[] => [
  block('left wall', [halfWidth, halfWidth + 2], wallSpan, [front, back]),
  block('right wall', [-halfWidth - 2, -halfWidth], wallSpan, [front, back]),
  block('back wall', [-halfWidth - 2, halfWidth + 2], wallSpan, [back, back + 2]),
];

/** A building with a door in its front, which is at z = 0. */
const porch = (halfWidth: number, depth: number): Block[] => [
  block('left pier', [aperture.halfWidth, halfWidth], wallSpan, [0, depth]),
  block('right pier', [-halfWidth, -aperture.halfWidth], wallSpan, [0, depth]),
  block('lintel', [-halfWidth, halfWidth], [aperture.halfHeight, wallSpan[1]], [0, depth]),
  block('rear', [-halfWidth, halfWidth], wallSpan, [porchMetres, depth]),
];

function placed(blocks: Block[], { position, heading }: { position: Vec3; heading: number }): PieceSpec[] {
  const rotation = yaw(heading);
  return blocks.map((piece) => {
    const [x, y, z] = rotate(rotation, piece.position);
    return { ...piece, rotation, position: [position[0] + x, y, position[2] + z] };
  });
}

export const townGeometry: PieceSpec[] = [
  ground,
  ...yard(townRadius, [-townRadius, townRadius]),
  block('front wall', [-townRadius - 2, townRadius + 2], wallSpan, [-townRadius - 2, -townRadius]),
  ...Object.values(doors).flatMap((door) => placed(porch(gatehouse.halfWidth, gatehouse.depth), door)),
];

export const roomGeometry = (name: DoorName): PieceSpec[] => [
  ground,
  ...yard(rooms[name].halfWidth, [0, rooms[name].depth]),
  ...placed(porch(rooms[name].halfWidth + 2, porchMetres + 1), { position: [0, 0, 0], heading: Math.PI }),
];
