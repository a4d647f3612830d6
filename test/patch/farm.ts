import { z } from 'zod';
import { defineEntity, defineWorld, grid } from '../../api/index.ts';

export interface Changes {
  /** Adds a field with a default, a message, a kind, a container, and a template with its portal. */
  adds?: boolean;
  /** Renames `gold` to `coins`, with a version and by default its migration. */
  renames?: boolean | 'noMigration' | 'noVersion' | 'badMigration';
  removesHens?: boolean;
  columns?: number;
  tickRate?: number;
  /** Told of each tick of a walker. */
  ticked?: () => void;
}

/** Walkers that cross seams for ever, and players who borrow from a bank. */
export function farm({ adds, renames, removesHens, columns = 3, tickRate = 20, ticked }: Changes = {}): any {
  const field = renames ? 'coins' : 'gold';
  const state = z.object({ [field]: z.int().default(0), ...(adds && { xp: z.int().default(0) }) });
  const version = renames && renames !== 'noVersion' ? 2 : 1;
  const migrate = (stored) => ({ state: renames === 'badMigration' ? stored.state : { coins: stored.state.gold } });
  const migrations = version === 2 && renames !== 'noMigration' ? { 2: migrate } : {};
  const containers: any[] = grid({ id: 'land', cells: [columns, 1], size: [30 / columns, 10, 80] });
  const door = { id: 'door', position: [0, 0, 0], far: { template: 'barn' } };
  if (adds) containers.push({ id: 'annex', center: [0, 0, 100], size: [10, 10, 10], portals: [door] });
  const pay = (self) => {
    if (adds) self.state.xp++;
    return ++self.state[field];
  };
  const world: any = defineWorld({
    tickRate,
    unloadSeconds: 2,
    pawn: 'player',
    containers: [...containers, { id: 'coop', center: [0, 0, -900], size: [10, 10, 10] }],
    templates: adds ? { barn: { containers: [{ id: 'hay', center: [0, 0, 5], size: [10, 10, 10] }] } } : {},
    entities: {
      player: defineEntity({ ownerState: z.object({ lent: z.int().default(0) }), commands: { lend: {} } }),
      walker: defineEntity({ version, state, messages: { pay: { reply: z.int() }, ...(adds && { pat: {} }) } }),
      bank: defineEntity({ keyed: true, state: z.object({ held: z.int().default(0) }) }),
      ...(!removesHens && { hen: defineEntity({}) }),
      ...(adds && { dragon: defineEntity({}) }),
    },
  });
  return world.implement({
    firstJoin: () => ({ container: 'land-0-0' }),
    entities: {
      player: {
        commands: {
          lend(self) {
            self.borrow('bank:town').state.held++;
            self.ownerState.lent++;
          },
        },
      },
      walker: {
        migrations,
        tick(self) {
          ticked?.();
          if (Math.abs(self.position[0]) > 13) self.velocity = [-12 * Math.sign(self.position[0]), 0, 0];
        },
        messages: { pay, ...(adds && { pat() {} }) },
      },
    },
  });
}
