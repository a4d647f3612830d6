import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout, linkedProject, run, tsc } from '../support/shell.ts';

const world = `
import { type Behaviour, type ContractOf, defineEntity, defineWorld, type Self } from 'seamline';
import type { Client } from 'seamline/client';
import type { TestMesh } from 'seamline/testing';
import { z } from 'zod';

const player = defineEntity({
  state: z.object({ bag: z.array(z.string()).default([]), stats: z.object({ luck: z.int() }).default({ luck: 1 }) }),
  serverState: z.object({ secret: z.int().default(0) }),
  input: z.object({ x: z.number() }),
  commands: { buy: { payload: z.object({ item: z.string() }), reply: z.int() } },
  messages: { ranked: z.int(), greet: z.string() },
});
const goblin = defineEntity({
  state: z.object({ hp: z.int().default(10) }),
  messages: { hit: z.object({ damage: z.int() }) },
});
export const world = defineWorld({
  entities: { player, goblin, guild: defineEntity({ keyed: true, state: z.object({ motto: z.string().default('') }), events: { said: z.string() } }) },
  pawn: 'player',
  containers: [{ id: 'cave', center: [0, 0, 0], size: [9, 9, 9] }],
  claims: z.object({ role: z.enum(['admin', 'player']).default('player') }),
  templates: {
    vault: { containers: [{ id: 'room', center: [0, 0, 0], size: [9, 9, 9] }] },
    pit: { containers: [{ id: 'floor', center: [0, 0, 0], size: [9, 9, 9] }] },
  },
  tasks: { rank: { payload: z.string(), reply: z.int() } },
});
type W = ContractOf<typeof world>;
declare global {
  const me: Self<W, 'player'>;
  const guild: Self<W, 'guild'>;
  const goblinId: \`goblin:\${string}\`;
  const mesh: TestMesh<W>;
  const client: Client<W>;
  const player: Behaviour<W, 'player'>;
}`;

const withGoblin = (rules) => `import { world } from './world.ts';
world.implement({
  firstJoin: () => ({ container: 'cave' }),
  tasks: { rank: async () => 1 },
  entities: {
    player,
    goblin: {
      ${rules}
    },
  },
});`;

/** Each has one error, at the ‸, whose text has the words given. With no ‸, it compiles. */
const cases: Record<string, [code: string, words?: string]> = {
  'right calls': [
    `me.send(goblinId, 'hit', { damage: 1 });
     me.run('rank', 'ada', 'ranked');
     const gold: number = await client.command('buy', { item: 'axe' });
     const { id } = await mesh.ask('container/cave', 'sys.spawn', { kind: 'goblin', state: { hp: gold } });
     await mesh.ask(\`entity/\${id}\`, 'hit', { damage: (await mesh.ask(\`entity/\${id}\`, 'sys.describe')).state.hp });`,
  ],
  'right handlers': [withGoblin('messages: { hit(self, { damage }) { self.state.hp -= damage; } },')],

  'send: a wrong payload': [
    `me.send(goblinId, 'hit', { ‸damage: 'lots' });`,
    `'string' is not assignable to type 'number'`,
  ],
  'send: a misspelt field': [`me.send(goblinId, 'hit', { ‸damge: 1 });`, `Did you mean to write 'damage'?`],
  'send: no payload': [`me.‸send(goblinId, 'hit');`, 'Expected 3 arguments'],
  'send: an unknown message': [
    `me.send(goblinId, ‸'hug', { damage: 1 });`,
    `'"hug"' is not assignable to parameter of type '"hit"'`,
  ],
  'send: an unknown message with no payload': [`me.send(goblinId, ‸'hug');`, `'"hug"' is not assignable`],
  'ask: a wrong payload': [
    "await mesh.ask(`entity/${goblinId}`, 'hit', { ‸damage: 'lots' });",
    `'string' is not assignable to type 'number'`,
  ],
  'ask: an unknown message': ["await mesh.ask(`entity/${goblinId}`, ‸'hug', { damage: 1 });", '"hit"'],
  'ask: an unknown kind to spawn': [`await mesh.ask('container/cave', 'sys.spawn', { ‸kind: 'orc' });`, '"goblin"'],
  'ask: wrong state to spawn': [
    `await mesh.ask('container/cave', 'sys.spawn', { kind: 'goblin', state: { ‸hp: 'full' } });`,
    `'string' is not assignable to type 'number'`,
  ],
  'command: a wrong payload': [
    `await client.command('buy', { ‸item: 3 });`,
    `'number' is not assignable to type 'string'`,
  ],
  'command: a message, which no client may send': [`await client.command(‸'ranked', 1);`, `'"buy"'`],
  "run: a message that cannot take the task's result": [
    `me.run('rank', 'ada', ‸'greet');`,
    `'"greet"' is not assignable`,
  ],
  'right claims, instances and time': [
    `const isAdmin: boolean = me.claims.role === 'admin' && client.now > me.now;
     me.teleport({ scopeKey: \`vault/\${me.id}\`, part: 'room' }, [0, 0, 0]);
     await mesh.ask(\`entity/\${me.id}\`, 'sys.teleport', { scopeKey: 'pit/a', part: 'floor', position: [0, 0, 0] });
     await mesh.connect({ claims: { role: isAdmin ? 'admin' : 'player' } });`,
  ],
  'an unknown claim': ['me.claims.‸rank;', `'rank' does not exist`],
  "a client's look at claims": ['client.me.‸claims;', `'claims' does not exist`],
  'connect: a wrong claim': [`await mesh.connect({ claims: { ‸role: 'king' } });`, `'"king"' is not assignable`],
  "teleport: another template's part": [
    `me.teleport({ scopeKey: 'vault/a', ‸part: 'floor' }, [0, 0, 0]);`,
    `'"floor"' is not assignable`,
  ],
  'borrow: a wrong type': ['‸me.borrow(goblinId)!.state.hp = "full";', `'string' is not assignable to type 'number'`],
  'borrow: a wrong type, in a list': [
    `for (const each of me.borrow([goblinId])) ‸each!.state.hp = 'full';`,
    `'string' is not assignable to type 'number'`,
  ],
  "borrow: another kind's field": ['me.borrow(goblinId)!.state.‸bag;', `'bag' does not exist`],
  'borrow: a field of only one of two kinds': [
    'me.borrow(me.now ? goblinId : me.id)!.state.‸hp;',
    `'hp' does not exist`,
  ],
  'borrow: what may be gone': ['‸me.borrow(goblinId).state.hp--;', `possibly 'undefined'`],
  'borrow: an unknown kind': [`me.borrow(‸'orc:1');`, `'"orc:1"' is not assignable`],
  'borrow: a write into a nested object': ['me.borrow(me.id)!.state.stats.‸luck = 9;', 'read-only'],
  'borrow: more than state': ['me.borrow(goblinId)!.‸despawn();', `'despawn' does not exist`],
  'a write to another entity': [`me.near('goblin', 5)[0].state.‸hp = 0;`, 'read-only'],
  'a write to a replica': [`client.all('goblin')[0].state.‸hp = 0;`, 'read-only'],
  'a write into a nested object': ['me.state.stats.‸luck = 9;', 'read-only'],
  'a push onto a nested list': [`me.state.bag.‸push('axe');`, `'push' does not exist on type 'readonly string[]'`],
  "a client's look at serverState": ['client.me.‸serverState;', `'serverState' does not exist`],
  "a keyed entity's position": ['guild.‸position;', `'position' does not exist`],
  'right watches': [
    `me.watch('guild:owls');
     me.unwatch(goblinId);
     me.spectate(me.see(goblinId)?.position ?? goblinId);
     guild.emit('said', guild.see('guild:larks').state.motto + me.see('guild:owls').state.motto);
     client.get('guild:owls')?.on('said', (text) => text.length);
     client.onChange('guild', (now, before) => now.state.motto === before.motto);`,
  ],
  'watch: an unknown kind': [`me.watch(‸'orc:1');`, `'"orc:1"' is not assignable`],
  'watch: by an entity that is no pawn': [`guild.‸watch(goblinId);`, `'watch' does not exist`],
  'spectate: a keyed entity': [`me.spectate(‸'guild:owls');`, `'"guild:owls"' is not assignable`],
  'see: a placed entity, by a keyed one': ['guild.see(‸goblinId);', 'not assignable'],
  "see: a keyed entity's position": [`me.see('guild:owls').‸position;`, `'position' does not exist`],
  "a keyed replica's position": [`client.all('guild')[0].‸position;`, `'position' does not exist`],
  'an async message handler': [withGoblin('messages: { async ‸hit() {} },'), `'Promise<void>' is not assignable`],
  'an async tick': [withGoblin('messages: { hit() {} },\nasync ‸tick() {},'), `'Promise<void>' is not assignable`],
  'a missing handler': [withGoblin('‸messages: {},'), `'hit' is missing`],
};

test('mistakes fail to compile, each with one error that points at it', async () => {
  const folder = linkedProject();
  cpSync(join(checkout, 'examples', 'starter', 'tsconfig.json'), join(folder, 'tsconfig.json'));
  writeFileSync(join(folder, 'world.ts'), world);
  Object.values(cases).forEach(([code], index) => writeFileSync(join(folder, `${index}.ts`), code.replace('‸', '')));
  const output = await run(folder, tsc, '--pretty', 'false').catch(({ message }) => message);
  const errors = [...output.matchAll(/^(\S+)\.ts\((\d+,\d+)\): error (.*(?:\n .*)*)/gm)];

  expect(errors.filter(([, file]) => !/^\d+$/.test(file)).map(([text]) => text)).toEqual([]);
  Object.entries(cases).forEach(([name, [code, words]], index) => {
    const found = errors.filter(([, file]) => file === `${index}`).map(([, , at, text]) => ({ at, text }));
    const lines = code.split('‸')[0].split('\n');
    const at = `${lines.length},${lines.at(-1)!.length + 1}`;
    expect.soft(found, name).toEqual(words ? [{ at, text: expect.stringContaining(words) }] : []);
  });
});
