// The workload as an ordinary Seamline game, on the public API alone.

import { defineEntity, defineWorld, grid, yaw } from 'seamline';
import { z } from 'zod';
import * as workload from '../common/workload.mjs';

const { ENTER_RADIUS, NPC_SPEED, PAWN_SPEED, TAU, TICK_HZ, WORLD_SIZE, fromYawByte, toYawByte } = workload;
const { FULL_HP, HIT_TICKS, LOOK_TICKS, REACH, TURN_RADIANS_PER_SECOND, WORKLOADS, afterHit } = workload;
const SIDE = 8;
const size = [WORLD_SIZE / SIDE, 16, WORLD_SIZE / SIDE];
/** Nine more worlds, in a row that starts out of sight. */
const EXTRA_WORLDS = 9;

export function crowdWorld({ tiers, sleepers }) {
  const state = z.object({ n: z.int(), hp: z.int().default(FULL_HP) });
  const fullRate = { midDivisor: 1, farDivisor: 1 };
  const far = {
    cells: [SIDE * EXTRA_WORLDS, SIDE],
    size,
    center: [WORLD_SIZE * (2 + EXTRA_WORLDS / 2), 0, WORLD_SIZE / 2],
  };
  return defineWorld({
    tickRate: TICK_HZ,
    pawn: 'player',
    entities: {
      npc: defineEntity({ state, messages: { steer: z.int(), hurt: {} } }),
      player: defineEntity({
        state,
        serverState: z.object({ heading: z.int().default(-1) }),
        input: z.int().min(0).max(255),
        commands: { hit: {} },
        messages: { hurt: {} },
      }),
      sleeper: defineEntity({ state }),
    },
    containers: [
      ...grid({ id: 'cell', cells: [SIDE, SIDE], size, center: [WORLD_SIZE / 2, 0, WORLD_SIZE / 2] }),
      ...(sleepers ? grid({ id: 'far', ...far }) : []),
    ],
    // Views are worked out at 5 Hz, in which two pawns can close by 1.6 m: all within 64 m, and none past 72 m.
    interest: { viewRadius: ENTER_RADIUS + 2, exitMargin: 4, ...(tiers ? {} : fullRate) },
  });
}

function face(self, radians, speed) {
  self.velocity = [Math.sin(radians) * speed, 0, Math.cos(radians) * speed];
  self.rotation = yaw(fromYawByte(toYawByte(radians)));
}

const isOutside = (coordinate, side) => coordinate < 0 || coordinate >= side;

function reflect(self, dt, speed, side = WORLD_SIZE) {
  const { position, velocity } = self;
  const flipX = isOutside(position[0] + velocity[0] * dt, side) ? -1 : 1;
  const flipZ = isOutside(position[2] + velocity[2] * dt, side) ? -1 : 1;
  if (flipX < 0 || flipZ < 0) face(self, Math.atan2(flipX * velocity[0], flipZ * velocity[2]), speed);
}

/** A walker needs no code between turns: it keeps its velocity, and a timer takes it to its next turn or wall. */
function walk(self, ticksToTurn) {
  const { position, velocity } = self;
  const ticksToWall = (axis) => (((velocity[axis] > 0 ? WORLD_SIZE : 0) - position[axis]) / velocity[axis]) * TICK_HZ;
  const ticks = Math.max(1, Math.floor(Math.min(ticksToTurn, Math.abs(ticksToWall(0)), Math.abs(ticksToWall(2)))));
  self.after(ticks / TICK_HZ, 'steer', ticksToTurn - ticks);
}

function steer(self, ticksToTurn = 0) {
  if (ticksToTurn === 0) face(self, self.random() * TAU, NPC_SPEED);
  reflect(self, 1 / TICK_HZ, NPC_SPEED);
  walk(self, ticksToTurn || Math.round(workload.secondsUntilTurn(() => self.random()) * TICK_HZ));
}

function curve(self, dt) {
  const { velocity } = self;
  face(self, Math.atan2(velocity[0], velocity[2]) + TURN_RADIANS_PER_SECOND * dt, NPC_SPEED);
  reflect(self, dt, NPC_SPEED);
}

function fight(self, dt) {
  curve(self, dt);
  const beat = Math.round(self.now * TICK_HZ) + self.state.n;
  if (beat % LOOK_TICKS !== 0) return;
  const [foe] = self.near('npc', REACH);
  if (foe && beat % HIT_TICKS === 0) self.send(foe.id, 'hurt');
}

function hit(self) {
  const [foe] = self.near('player', REACH);
  if (foe) self.send(foe.id, 'hurt');
}

function hurt(self) {
  self.state.hp = afterHit(self.state.hp);
}

export function crowdGame(options) {
  const { npcs, seed } = options;
  const { side, npcsSteer, npcsFight } = WORKLOADS[options.workload];
  return crowdWorld(options).implement({
    authenticate: (token) => ({ identity: token }),
    firstJoin(identity) {
      const random = workload.seededRandom(seed + 1000 * Number(identity));
      const [x, z] = [(random() * side) / size[0], (random() * side) / size[2]];
      return {
        container: `cell-${Math.floor(x)}-${Math.floor(z)}`,
        position: [((x % 1) - 0.5) * size[0], 0, ((z % 1) - 0.5) * size[2]],
        state: { n: npcs + Number(identity) },
      };
    },
    populate(container) {
      const [prefix, column, row] = container.id.split('-');
      const spread = (extent) => (container.random() - 0.5) * extent;
      for (let n = (Number(column) % SIDE) * SIDE + Number(row); n < npcs; n += SIDE * SIDE) {
        container.spawn(prefix === 'cell' ? 'npc' : 'sleeper', {
          position: [spread(size[0]), 0, spread(size[2])],
          state: { n },
        });
      }
    },
    entities: {
      npc: { spawned: steer, messages: { steer, hurt }, tick: npcsFight ? fight : npcsSteer ? curve : undefined },
      player: {
        commands: { hit },
        messages: { hurt },
        tick(self, dt) {
          // A repeated heading is ignored, so that a pawn reflected at an edge keeps walking away from it.
          if (self.input !== undefined && self.input !== self.serverState.heading) {
            self.serverState.heading = self.input;
            face(self, fromYawByte(self.input), PAWN_SPEED);
          }
          reflect(self, dt, PAWN_SPEED, side);
        },
      },
    },
  });
}
