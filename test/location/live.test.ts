import { sameLocation } from 'seamline';
import { expect, test } from 'vitest';
import { as, hall } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

test('a location is the same value on the entity, a client, the saved record and after a teleport back to it', async () => {
  const mesh = await meshOf(hall());
  const client = await mesh.connect({ identity: 'ann' });
  const { id } = client.me;
  await as(mesh, id, (self) => {
    self.rotation = [0.1, 0.2, 0.3, 0.4];
    self.teleport('square', [1 / 3, 0.1, -7.7]);
  });
  await mesh.run(0.5);
  const live = await as(mesh, id, (self) => self.location);
  expect(live).toMatchObject({
    scopeKey: 'plaza',
    containerId: 'square',
    localPosition: [1 / 3, 0.1, -7.7].map(Math.fround),
  });
  const onGateway = mesh.virtual.serving.map(({ node }) => node.context.replicas.find(id)).find(Boolean);
  expect(onGateway.track.positionAt(0).map(Math.fround)).toEqual(live.localPosition);
  expect(sameLocation(client.me.location, live)).toBe(true);

  await as(mesh, id, (self) => self.teleport('yard', [5, 0, 5]));
  await mesh.run(0.5);
  await as(mesh, id, (self) => self.teleport(live));
  await mesh.run(0.5);
  await client.logout();
  expect(await mesh.describe(id)).toMatchObject({ host: null, location: live });
  expect(sameLocation((await mesh.connect({ identity: 'ann' })).me.location, live)).toBe(true);
});

test('resolving refuses another scope’s container, and reads a location with no scope key as public', async () => {
  const mesh = await meshOf(hall());
  const client = await mesh.connect();
  const pose = { localPosition: [0, 0, 0], localRotation: [0, 0, 0, 1] };
  const locations = [
    { scopeKey: 'plaza', containerId: 'square', ...pose },
    { scopeKey: '', containerId: 'square', ...pose },
    { scopeKey: 'plaza', containerId: 'yard', ...pose },
    { containerId: 'yard', ...pose },
    { containerId: 'square', ...pose },
  ];
  const expected = ['square', null, null, 'yard', null];
  expect(
    await as(mesh, client.me.id, (self) => locations.map((location) => self.resolve(location)?.id ?? null)),
  ).toEqual(expected);
  expect(locations.map((location) => client.resolve(location)?.id ?? null)).toEqual(expected);
  await expect(mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { location: locations[1] })).rejects.toThrow(
    /no container "square" in the scope ""/,
  );
  mesh.takeProblems();
});
