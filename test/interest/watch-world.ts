// Six containers in a row and a cellar in another scope, where a test's commands are the handlers' code.

import { defineEntity, defineWorld, edit, SeamlineError } from 'seamline';
import { z } from 'zod';

const call = { payload: z.array(z.array(z.any())), reply: z.any() };
const kind = {
  state: z.object({ text: z.string().default('') }),
  ownerState: z.object({ own: z.string().default('owner-secret') }),
  serverState: z.object({ secret: z.string().default('server-secret') }),
  messages: { do: call },
  events: { said: z.string() },
};

/** Each step is a member of `self` and its arguments. Gives the last one's result. */
function act(self, steps) {
  let result;
  for (const [name, ...given] of steps) {
    if (name === 'refuse') throw new SeamlineError('Refused', 'No.');
    if (name === 'text') self.state.text = given[0];
    else if (name === 'join') edit(self.state, 'members', (members: any) => members.push(...given));
    else if (name === 'velocity' || name === 'priority') self[name] = given[0];
    else result = typeof self[name] === 'function' ? self[name](...given) : self[name];
  }
  return result ?? null;
}

const messages = { do: act };

export const game = defineWorld({
  pawn: 'player',
  unloadSeconds: 2,
  entities: {
    player: defineEntity({ ...kind, commands: { do: call } }),
    crate: defineEntity(kind),
    chest: defineEntity(kind),
    tower: defineEntity({ ...kind, viewRadius: 600 }),
    coin: defineEntity({ ...kind, viewRadius: 10 }),
    guild: defineEntity({ ...kind, keyed: true, state: z.object({ members: z.array(z.string()).default([]) }) }),
  },
  containers: [0, 1, 2, 3, 4, 5].map((index) => ({
    id: `c${index}`,
    center: [index * 200, 0, 0],
    size: [200, 20, 200],
  })),
  templates: { vault: { containers: [{ id: 'room', center: [0, 0, 0], size: [50, 20, 50] }] } },
  scopes: { below: { containers: [{ id: 'cellar', center: [0, 0, 0], size: [50, 20, 50] }] } },
} as any).implement({
  firstJoin: () => ({ container: 'c0' }),
  entities: {
    player: { messages, commands: messages },
    crate: { messages },
    chest: { messages, visibleTo: () => false },
    tower: { messages },
    coin: { messages },
    guild: { messages },
  },
} as any);

export const tell = (mesh, id, ...steps) => mesh.ask(`entity/${id}`, 'do', steps);

/** What a client is told of a kind, in order. */
export function logOf(client, kind) {
  const log: string[] = [];
  client.onEnter(kind, (entity) => {
    log.push('enter');
    return entity.on('said', (text) => log.push(text));
  });
  client.onChange(kind, () => log.push('change'));
  client.onLeave(kind, () => log.push('leave'));
  return log;
}
