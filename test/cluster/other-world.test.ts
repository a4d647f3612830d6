import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { natsRig } from './playing.ts';
import { seamline } from './seamline.ts';

const otherWorld = fileURLToPath(new URL('other-world.mjs', import.meta.url));

test('a host whose world does not fit is refused with the reason, and the mesh is none the worse', async () => {
  const rig = await natsRig({ nodes: 1, hosts: 1 });
  await rig.hosts[0].start();
  await rig.asking((ask) => ask('container/field-0-0', 'sys.spawn', { kind: 'beacon' }));

  // Its name would put it first in line for the lead.
  const { code, output } = await seamline(
    'host',
    otherWorld,
    '--nats',
    rig.nats.servers[0],
    '--name',
    'a',
    '--port',
    '0',
  );

  expect(code).toBe(1);
  expect(output).toMatch(
    /does not fit the stored world, so the running release plays on.*kind is no longer in the world/,
  );
  expect(output).not.toContain('is serving');
  const status = await rig.asking((ask) => ask('mesh', 'sys.describe'));
  expect(status.hosts.map(({ name }) => name)).toEqual(['host-1', 'probe']);
  expect(status.patch.state).toBe('Refused');
  expect(status.patch.changes.join()).toMatch(/tick rate.*containers or portals/);
  expect(status.containers.filter(({ id }) => id !== '')).toHaveLength(6);
  expect(rig.tap).toMatchObject({ coordinator: 'host-1', elections: 0 });
  expect(rig.crashes).toEqual([]);
});
