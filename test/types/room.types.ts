// The queue and the world's speed, as a page and a script see them. `npm run typecheck` checks this file; nothing runs it.

import { defineEntity, defineWorld } from 'seamline';
import { connect } from 'seamline/client';
import { connectMesh } from 'seamline/host';
import { expectTypeOf } from 'vitest';

const containers = [{ id: 'field', center: [0, 0, 0], size: [9, 9, 9] }] as const;
const world = defineWorld({ entities: { player: defineEntity({}) }, pawn: 'player', containers });

const client = await connect(world, { url: '/play', onQueue: (position) => expectTypeOf(position).toBeNumber() });
client.onSpeed((speed) => expectTypeOf(speed).toEqualTypeOf(client.speed));
// @ts-expect-error only the server sets it
client.speed = 1;

const status = await (await connectMesh(world, { nats: { servers: 'nats://127.0.0.1' } })).ask('mesh', 'sys.describe');
expectTypeOf(status.wantedHosts).toBeNumber();
expectTypeOf(status.hosts[0].cluster).toEqualTypeOf<string | null>();
