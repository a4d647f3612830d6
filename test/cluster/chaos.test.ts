import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { tether } from '../support/tether.ts';
import { until } from '../support/until.ts';

function run(...args: string[]) {
  const child = tether(spawn(process.execPath, ['--import', 'tsx', ...args], { stdio: ['ignore', 'pipe', 'pipe'] }));
  onTestFinished(() => void child.kill('SIGTERM'));
  return child;
}

test('a short chaos run loses nothing', async () => {
  const main = fileURLToPath(new URL('../chaos/main.ts', import.meta.url));
  const child = run(main, '--seconds', '1', '--bots', '6', '--faults', 'killCoordinator,outlastWindow');
  const [output, progress, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);

  const result = JSON.parse(output.trimEnd().split('\n').at(-1)!);
  expect(result, progress).toMatchObject({ violations: [], kills: 1, lost: 0, duplicated: 0, coinsDelta: 0 });
  expect(result.duplicateWindow.pausedSeconds).toBeGreaterThan(result.duplicateWindow.usedSeconds);
  for (const figure of ['failovers', 'elections']) expect(result[figure], figure).toBeGreaterThan(0);
  for (const [name, count] of Object.entries(result.work)) expect(count, name).toBeGreaterThan(0);
  expect(code).toBe(0);
}, 180_000);

test('a paused child does not outlive a harness that is killed', async () => {
  const harness = run(
    '--input-type=module',
    '--eval',
    `import { spawn } from 'node:child_process';
     import { tether } from ${JSON.stringify(new URL('../support/tether.ts', import.meta.url).href)};
     const child = tether(spawn('sleep', ['60'], { stdio: ['ignore', 'inherit', 'ignore'] }));
     child.kill('SIGSTOP');
     console.log('paused');`,
  );
  await once(harness.stdout, 'data');
  harness.kill('SIGKILL');
  // The child shares the harness's stdout, which ends only when both are gone.
  await until('the child to end', () => harness.stdout.readableEnded);
  expect(harness.stdout.readableEnded).toBe(true);
});
