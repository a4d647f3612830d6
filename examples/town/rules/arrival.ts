import { distance, type Self, type Vec3 } from 'seamline';
import { arrivalSpots, cellMetres } from '../layout.ts';
import type { Town } from '../world.ts';

const elbowMetres = 1.5;

function advance(turn: { next: number }): void {
  turn.next = (turn.next + 1) % arrivalSpots.length;
}

/** Moves a new player to a free spot. Two who come on one tick would both find the same, so spots go by turn. */
export function findRoom(self: Self<Town, 'player'>): Vec3 {
  const { serverState: turn } = self.borrow('usher:town')!;
  const others = self.near('player', cellMetres);
  const isTaken = (spot: Vec3): boolean => others.some(({ position }) => distance(position, spot) < elbowMetres);
  for (let tries = 0; tries < arrivalSpots.length && isTaken(arrivalSpots[turn.next]); tries++) advance(turn);
  const spot = arrivalSpots[turn.next];
  advance(turn);
  self.teleport(spot);
  return spot;
}
