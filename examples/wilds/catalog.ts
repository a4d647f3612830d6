// What there is to gather and to build. The rules, the page and the bots all read it.
import { type Quat, type Vec3, yaw } from 'seamline';
import { campMetres, heightAt } from './terrain.ts';

export const goods = ['wood', 'stone', 'ore'] as const;
export type Good = (typeof goods)[number];
export type Item = Good | 'coins';
export type Items = Readonly<Partial<Record<Item, number>>>;

export const startingCoins = 20;
export const fullHealth = 10;
export const wolfHealth = 3;
export const wolfBounty = 5;
export const partySeats = 4;
/** How far a player can gather, strike, trade or board, from middle to middle. */
export const reachMetres = 4;
export const buildMetres = 8;
export const swingSeconds = 0.4;

/** Each gives `amount` of its item for each of its `swings`, and then grows back. */
export const resources = {
  tree: { item: 'wood', amount: 2, swings: 3, box: [0.7, 4, 0.7] },
  rock: { item: 'stone', amount: 2, swings: 3, box: [1.6, 1.4, 1.6] },
  vein: { item: 'ore', amount: 1, swings: 4, box: [1.4, 1.6, 1.4] },
  chest: { item: 'coins', amount: 25, swings: 1, box: [1.2, 0.8, 0.8] },
} as const;
export type ResourceType = keyof typeof resources;

/** `lift` is how far its middle is above the ground. Each reaches into the ground, so that a slope leaves no gap. */
export const pieces = {
  wall: { cost: { wood: 2 }, box: [4, 4, 0.3], lift: 1 },
  door: { cost: { wood: 2, ore: 1 }, box: [4, 4, 0.3], lift: 1 },
  floor: { cost: { stone: 2 }, box: [4, 1, 4], lift: -0.3 },
  stall: { cost: { wood: 4 }, box: [2, 1.6, 1], lift: 0.4 },
} as const;
export type PieceType = keyof typeof pieces;

export const plotMetres = 16;
export const tileMetres = 4;

/** The square of land that holds this point. `key` names it. */
export function plotAt([x, , z]: Vec3): { key: string; center: Vec3; isCommon: boolean } {
  const [column, row] = [Math.floor(x / plotMetres), Math.floor(z / plotMetres)];
  const [midX, midZ] = [(column + 0.5) * plotMetres, (row + 0.5) * plotMetres];
  const center: Vec3 = [midX, heightAt(midX, midZ), midZ];
  return { key: `${column},${row}`, center, isCommon: Math.hypot(midX, midZ) < campMetres + plotMetres / 2 };
}

/**
 * Where a piece goes when a player points at `at`: a floor or a stall on that tile, and a wall or a door on the tile's
 * nearest edge. Two pieces with the same `slot` would be in the same place.
 */
export function placement(type: PieceType, at: Vec3): { position: Vec3; rotation: Quat; slot: string } {
  const middle = (metres: number): number => (Math.floor(metres / tileMetres) + 0.5) * tileMetres;
  let [x, z] = [middle(at[0]), middle(at[2])];
  const isOnEdge = type === 'wall' || type === 'door';
  const isTurned = isOnEdge && Math.abs(at[0] - x) > Math.abs(at[2] - z);
  if (isTurned) x += ((at[0] < x ? -1 : 1) * tileMetres) / 2;
  else if (isOnEdge) z += ((at[2] < z ? -1 : 1) * tileMetres) / 2;
  return {
    position: [x, heightAt(x, z) + pieces[type].lift, z],
    rotation: yaw(isTurned ? Math.PI / 2 : 0),
    slot: `${isOnEdge ? 'edge' : type} ${x},${z}`,
  };
}
