// `npm run typecheck` compiles this, and nothing runs it. Each expected error is a mistake that must not compile.

import { z } from 'zod';
import { connectMesh, startHost } from '../../api/host.ts';
import { defineEntity, defineWorld } from '../../api/index.ts';

const world = defineWorld({
  entities: { crate: defineEntity({ messages: { deposit: { payload: z.int(), reply: z.int() } } }) },
  containers: [{ id: 'yard', center: [0, 0, 0], size: [9, 9, 9] }],
});

const mesh = await connectMesh(world);
const { id } = await mesh.ask('container/yard', 'sys.spawn', { kind: 'crate' });
(await mesh.ask(`entity/${id}`, 'deposit', 5)) satisfies number;
(await mesh.ask('mesh', 'sys.describe')).hosts[0].name satisfies string;
(await mesh.ask('mesh', 'sys.map')).omitted satisfies number;
(await mesh.ask('mesh', 'sys.problems')).problems[0].count satisfies number;
(await mesh.ask('mesh', 'sys.profile', { seconds: 5 }))[0].msPerSecond satisfies number;
(await mesh.ask('mesh', 'sys.find', { text: 'ann' })).matches[0].identity satisfies string | null;
await mesh.subscribe('crossed', ({ portal }) => portal satisfies string);
const host = await startHost(world.implement({ entities: { crate: { messages: { deposit: () => 1 } } } }));
(await host.ask('host/one', 'sys.actors')).actors[0].definition satisfies string;

// @ts-expect-error A wrong name.
await mesh.ask(`entity/${id}`, 'depsit', 5);
// @ts-expect-error A wrong payload.
await mesh.ask(`entity/${id}`, 'deposit', 'five');
// @ts-expect-error A message of another actor.
await mesh.ask('mesh', 'sys.kill');
// @ts-expect-error Nothing to find.
await mesh.ask('mesh', 'sys.find');
// @ts-expect-error A wrong type of event.
await mesh.subscribe('crossing', () => {});
// @ts-expect-error A field of another type of event.
await mesh.subscribe('link', ({ lateTicks }) => lateTicks);
