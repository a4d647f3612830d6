import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('navcat is loaded only once something walks', () => {
  const script = `
    import { Session } from 'node:inspector';
    const session = new Session();
    let isLoaded = false;
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => (isLoaded ||= params.url.includes('node_modules/navcat')));
    session.post('Debugger.enable');
    const { defineEntity, defineWorld } = await import('seamline');
    const { createTestMesh } = await import('seamline/testing');
    const wolf = defineEntity({ body: { type: 'character', radius: 0.4 }, messages: { go: {} } });
    const containers = [{ id: 'a', center: [0, 0, 0], size: [9, 9, 9] }];
    const world = defineWorld({ entities: { wolf }, containers, geometry: [{ box: [9, 1, 9], position: [0, -1, 0] }] });
    const mesh = await createTestMesh(world.implement({ entities: { wolf: { messages: { go: (self) => self.walkTo([3, 0, 0], 5) } } } }));
    const { id } = await mesh.ask('container/a', 'sys.spawn', { kind: 'wolf' });
    await mesh.step(30);
    console.log(isLoaded);
    await mesh.ask('entity/' + id, 'go');
    await mesh.step(30);
    console.log(isLoaded, Math.round((await mesh.ask('entity/' + id, 'sys.describe')).position[0]));`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });
  expect(output).toBe('false\ntrue 3\n');
});
