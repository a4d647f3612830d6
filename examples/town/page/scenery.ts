// What never moves. It is built with the ground at y = 0. The server knows only the plain boxes in geometry.ts.
import type { Vec3 } from 'seamline';
import { type Area, aperture, type DoorName, doors, gatehouse, rooms, townRadius } from '../layout.ts';
import { ball, box, column, merge, roof, type Shape, tile, wall } from './shapes.ts';

const [doorHalf, doorHeight] = [aperture.halfWidth, 2 * aperture.halfHeight];
const sides = [-1, 1];
const times = <T>(count: number, make: (index: number) => T[]): T[] =>
  Array.from({ length: count }, (_, index) => make(index)).flat();

const tree = (leaves: string, [x, , z]: Vec3, size: number): Shape[] => [
  column('#80593c', [0.3, 0.2], size, [x, 0, z]),
  ball(leaves, size * 0.7, [x, size * 0.7, z]),
];

const doorFrame = (colour: string, z: number): Shape[] => [
  ...sides.map((side) => box(colour, [0.6, doorHeight, 0.8], [side * (doorHalf + 0.29), 0, z])),
  box(colour, [2 * doorHalf + 1.6, 0.6, 0.9], [0, doorHeight - 0.01, z]),
  box(colour, [2 * doorHalf, 0.05, 0.8], [0, 0, z]),
];

function house(index: number, x: number, z: number): Shape[] {
  const floors = 2 + ((index * 5) % 3);
  const height = floors * 2.4;
  return [
    box(['#f6e7cb', '#f2c9b0', '#dfe8ee', '#f4dc9c', '#e8c5c9'][index % 5], [7.4, height, 7], [x, 0, z + 3.5]),
    roof(['#c8604a', '#5d7391', '#a9503f'][index % 3], [8.2, 3, 8], [x, height, z + 3.5]),
    ...times(floors, (floor) =>
      [-2.2, 0, 2.2].map((across) => wall('#6885a8', 1, 1.3, Math.PI, [x + across, 0.7 + floor * 2.4, z - 0.06])),
    ),
  ];
}

function gate(name: DoorName, stone: string, tiles: string): Shape {
  const { halfWidth, depth } = gatehouse;
  const pier = halfWidth - doorHalf;
  return merge([
    ...sides.map((side) => box(stone, [pier, doorHeight, depth], [side * (doorHalf + pier / 2), 0, depth / 2])),
    box(stone, [2 * halfWidth, 1.4, depth], [0, doorHeight, depth / 2]),
    // What shows in the doorway while the link is not open.
    box('#5b4030', [2 * doorHalf, doorHeight, depth - 0.6], [0, 0, depth / 2 + 0.3]),
    roof(tiles, [2 * halfWidth + 1, 2.4, depth + 1], [0, doorHeight + 1.4, depth / 2]),
    ...doorFrame('#e9b949', 0.2),
  ])
    .rotateY(doors[name].heading)
    .translate(...(doors[name].position as Vec3));
}

function town(): Shape[] {
  const street = (side: number): Shape[] => [
    merge([
      ...times(10, (index) =>
        index % 4 === side
          ? tree('#5fa463', [index * 8 - 36, 0, townRadius + 17], 4.5)
          : house(index + side * 3, index * 8 - 36, townRadius + 15),
      ),
      tile('#a9c98b', 400, 200, [0, -0.06, townRadius + 100]),
      box('#d8d2c4', [2 * townRadius, 0.5, 0.4], [0, 0, townRadius + 0.2]),
      ...times(5, (index) => tree(index % 2 ? '#6db36a' : '#4f9a62', [index * 18 - 36, 0, townRadius + 3], 2.4)),
    ]).rotateY((side * Math.PI) / 2),
  ];
  return [
    tile('#ffffff', 2 * townRadius, 2 * townRadius, [0, -0.04, 0]),
    ...times(4, street),
    gate('vault', '#b9bdd0', '#4b5590'),
    gate('garden', '#ecdcc0', '#3f8f68'),
  ];
}

function room(name: DoorName, floors: [string, string], walls: string, height: number): Shape[] {
  const { halfWidth, depth } = rooms[name];
  const beside = halfWidth - doorHalf;
  return [
    ...times(halfWidth, (x) =>
      times(depth / 2, (z) => [tile(floors[(x + z) % 2], 2, 2, [2 * x + 1 - halfWidth, 0, 2 * z + 1])]),
    ),
    wall(walls, 2 * halfWidth, height, Math.PI, [0, 0, depth]),
    ...sides.flatMap((side) => [
      wall(walls, depth, height, (-side * Math.PI) / 2, [side * halfWidth, 0, depth / 2]),
      wall(walls, beside, height, 0, [side * (doorHalf + beside / 2), 0, 0]),
    ]),
    wall(walls, 2 * doorHalf, Math.max(0, height - doorHeight), 0, [0, doorHeight, 0]),
    ...doorFrame('#e9b949', -0.2),
  ];
}

function vault(): Shape[] {
  const { halfWidth, depth } = rooms.vault;
  return [
    ...room('vault', ['#3b3566', '#4a437d'], '#5a4f96', 7),
    tile('#b8324b', 2.6, depth, [0, 0.02, depth / 2]),
    ...times(4, (row) => sides.map((side) => column('#cfc6ee', [0.5, 0.4], 7, [side * halfWidth, 0, 3 + row * 4]))),
    ...times(22, (index) => [
      column('#ffc933', [0.45, 0.45], 0.5 + ((index * 7) % 5) * 0.45, [
        index * 0.6 - 6.3,
        0,
        depth - 0.3 - (index % 2) * 0.5,
      ]),
    ]),
    ...times(3, (row) =>
      sides.flatMap((side) => [
        box('#8a5230', [1.1, 0.9, 1.8], [side * (halfWidth - 0.4), 0, 5 + row * 4]),
        ball('#ffc933', 0.55, [side * (halfWidth - 0.4), 0.5, 5 + row * 4]),
      ]),
    ),
    ball('#6ff0e6', 1.1, [0, 3, depth - 1]),
  ];
}

function garden(): Shape[] {
  const { halfWidth, depth } = rooms.garden;
  const blossom = (index: number): string => ['#f7a8c4', '#fbd0de', '#ef8fb5'][index % 3];
  return [
    ...room('garden', ['#74bd62', '#7dc56a'], '#3f8a52', 2.2),
    tile('#62a859', 300, 300, [0, -0.06, 0]),
    tile('#efe0bb', 2.6, depth, [0, 0.02, depth / 2]),
    ...times(6, (index) => [
      ...sides.flatMap((side) => tree(blossom(index), [side * (halfWidth + 1), 0, 3 + index * 5], 3.6)),
      ...tree(blossom(index + 1), [index * 5 - 12.5, 0, depth + 1], 4.2),
    ]),
    ...times(90, (index) => [
      ball(['#ffffff', '#ffd84d', '#f2668b'][index % 3], 0.16, [
        sides[index % 2] * (2 + ((index * 3.7) % 11)),
        0,
        1 + ((index * 7.3) % 26),
      ]),
    ]),
  ];
}

export const scenery: Record<Area, { readonly sky: string; readonly build: () => Shape[] }> = {
  town: { sky: '#cfe6f5', build: town },
  vault: { sky: '#1d1838', build: vault },
  garden: { sky: '#ffe3c9', build: garden },
};
