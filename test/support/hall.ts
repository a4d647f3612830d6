// A game for the portal tests. The yard has a door at its centre, facing +z, to a vault for each party.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

const vec3 = z.tuple([z.number(), z.number(), z.number()]);
export const log = z.object({ log: z.array(z.string()).default([]) });
export const messages = { steer: vec3, script: { payload: z.int(), reply: z.any() } };

export const door = 'portal/yard/door';
export const yard = 'container/yard';

const scripts: ((self) => unknown)[] = [];

/** Runs `script` as one of the entity's handlers, and gives what it returns. */
export const as = (mesh, id, script) => mesh.ask(`entity/${id}`, 'script', scripts.push(script) - 1);

export const note = (self, line) => {
  self.serverState.log = [...self.serverState.log, line];
};

export const handlers = {
  steer(self, velocity) {
    self.velocity = velocity;
  },
  script: (self, index) => scripts[index](self),
};

export function hall({ portal = {}, hooks = {}, world = {}, rules = {} }: any = {}) {
  return defineWorld({
    tickRate: 20,
    pawn: 'player',
    entities: {
      player: defineEntity({
        serverState: log,
        input: z.object({ z: z.number() }),
        move(body, { z }) {
          body.velocity = [0, 0, z];
        },
        messages,
      }),
      crate: defineEntity({ state: z.object({ label: z.string().default('') }), serverState: log, messages }),
    },
    containers: [
      {
        id: 'yard',
        center: [0, 0, 0],
        size: [200, 40, 200],
        portals: [{ id: 'door', position: [0, 0, 0], far: { template: 'vault' }, ...portal }],
      },
    ],
    templates: { vault: { containers: [{ id: 'room', center: [0, 0, 50], size: [40, 40, 100] }] } },
    scopes: { plaza: { containers: [{ id: 'square', center: [1000, 0, 0], size: [100, 40, 100] }] } },
    ...world,
  }).implement({
    firstJoin: () => ({ container: 'yard', position: [0, 0, -3] }),
    entities: { player: { messages: handlers }, crate: { messages: handlers } },
    portals: {
      door: {
        crossed: (self, { from, to }) => note(self, `crossed ${from}>${to}`),
        refused: (self, { reason }) => note(self, reason),
        companionLeftBehind: (self, { reason }) => note(self, `left behind: ${reason}`),
        ...hooks,
      },
    },
    ...rules,
  } as any);
}

export const linkOf = (mesh, party, portal = door) => mesh.ask(portal, 'sys.describe', { party });

export async function open(mesh, party, members: string[] = [], portal = door) {
  await mesh.ask(portal, 'sys.open', { party, members });
  return mesh.until(async () => {
    const link = await linkOf(mesh, party, portal);
    return link.state === 'Open' && link;
  });
}

/** Sends a crate at the door from 1 m before it, and describes it a second later. */
export async function lob(mesh, init = {}) {
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -1], velocity: [0, 0, 4], ...init });
  await mesh.run(1);
  return mesh.describe(id);
}
