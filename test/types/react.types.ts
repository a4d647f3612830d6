// What the React hooks take from the world. `npm run typecheck` checks this file; nothing runs it.

import { defineEntity, defineWorld } from 'seamline';
import {
  useAnnouncement,
  useClient,
  useCommand,
  useConnection,
  useEntities,
  useEntity,
  useEvent,
  useMe,
} from 'seamline/react';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const player = defineEntity({
  ownerState: z.object({ gold: z.int().default(0) }),
  commands: { buy: { payload: z.object({ item: z.string() }), reply: z.int() }, wave: {} },
});
const guild = defineEntity({
  keyed: true,
  state: z.object({ motto: z.string().default('') }),
  events: { said: z.string() },
});
const containers = [{ id: 'field', center: [0, 0, 0], size: [9, 9, 9] }] as const;
const world = defineWorld({ entities: { player, guild }, pawn: 'player', containers, events: { dawn: z.int() } });

const connection = useConnection(world, { url: '/play' });
// @ts-expect-error there is no client until it plays
connection.client.close();
if (connection.status !== 'playing') throw new Error(connection.status);
const { client } = connection;

expectTypeOf(useMe(client, (me) => me.ownerState.gold)).toEqualTypeOf<number>();
expectTypeOf(useMe(client).ownerState.gold).toEqualTypeOf<number>();
expectTypeOf(useClient(client, ({ speed }) => speed < 1)).toEqualTypeOf<boolean>();
expectTypeOf(useEntity(client, 'guild:owls', ({ state }) => state.motto)).toEqualTypeOf<string | undefined>();
declare const maybe: `guild:${string}` | null;
expectTypeOf(useEntity(client, maybe)?.state.motto).toEqualTypeOf<string | undefined>();
expectTypeOf(useEntities(client, 'guild', ({ state }) => state.motto)).toEqualTypeOf<readonly string[]>();
// @ts-expect-error no such kind
useEntities(client, 'orc');
// @ts-expect-error a keyed entity has no position
useEntities(client, 'guild', ({ position }) => position);

useAnnouncement(client, 'dawn', (day) => expectTypeOf(day).toEqualTypeOf<number>());
useEvent(client, 'guild', 'said', (text, { state }) => expectTypeOf([text, state.motto]).toEqualTypeOf<string[]>());
// @ts-expect-error another kind's event
useEvent(client, 'player', 'said', () => {});

const result = await useCommand(client, 'buy').send({ item: 'axe' });
if (result.ok) expectTypeOf(result.reply).toEqualTypeOf<number>();
await useCommand(client, 'wave').send();
// @ts-expect-error a wrong payload
await useCommand(client, 'buy').send({ item: 3 });
// @ts-expect-error no such command
useCommand(client, 'steal');
