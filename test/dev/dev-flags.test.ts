import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { connect } from 'seamline/client';
import { expect, onTestFinished, test } from 'vitest';
import { SeamlineProcess } from '../support/processes.ts';
import { linkedProject } from '../support/shell.ts';

const game = `
  import { defineEntity, defineWorld } from 'seamline';
  import { z } from 'zod';
  const player = defineEntity({
    state: z.object({ score: z.int().default(0) }),
    commands: { clock: { reply: z.number() }, late: {}, reject: {} },
  });
  export const world = defineWorld({
    entities: { player },
    pawn: 'player',
    containers: [{ id: 'field', center: [0, 0, 0], size: [9, 9, 9] }],
  });
  export default world.implement({
    firstJoin: () => ({ container: 'field' }),
    entities: { player: { commands: {
      clock: () => Date.now(),
      late(self) { setTimeout(function tooLate() { self.state.score++; }); },
      reject() { Promise.reject('no database'); },
    } } },
  });`;

test.each([
  ['--latency', '-5'],
  ['--latency', '100ms'],
  ['--jitter', '2001'],
])('seamline dev refuses %s %s', async (name, value) => {
  const dev = new SeamlineProcess(['dev', name, value]);
  expect(await dev.exited).toBe(1);
  expect(dev.output).toMatch(new RegExp(`${name} <ms>.*'${value}'.*a whole number from 0 to 2000`));
});

test('seamline dev delays a player both ways, and plays on after stray errors', async () => {
  const file = join(linkedProject(), 'server.ts');
  writeFileSync(file, game);
  const dev = new SeamlineProcess(['dev', file, '--hosts', '1', '--latency', '400', '--jitter', '50'], { PORT: '0' });
  onTestFinished(() => dev.stop('SIGKILL'));
  const [, url] = await dev.printed(/Play at (\S+)\n[^]*Players' round trips take 400 to 450 ms longer/);
  const client: any = await connect((await import(pathToFileURL(file).href)).world, { url: `${url}/play` });
  onTestFinished(() => client.close());

  // Lower bounds only, which a busy machine cannot break. A timer may fire a little early.
  const [sent, handled, answered] = [Date.now(), await client.command('clock'), Date.now()];
  expect(Math.min(handled - sent, answered - handled)).toBeGreaterThan(190);

  await Promise.all([client.command('late'), client.command('reject')]);
  await dev.printed(
    /error mesh: An error was thrown with nothing to catch it.*only in one of its own handlers.*\n.*tooLate.*server\.ts:\d+/,
  );
  await dev.printed(/error mesh: A promise was rejected with nothing to catch it.*no database/);
  expect(await client.command('clock')).toBeGreaterThan(answered);
  expect(client.me.state.score).toBe(0);
  expect(await dev.stop('SIGINT')).toBe(0);
  expect(dev.output.match(/no database/g)).toHaveLength(1);
});
