import { expect, test } from 'vitest';
import { MeshClock } from '../../client/mesh-clock.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { as, hall } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

test.each([0, 150])(
  'client.now is self.now at %i ms each way, and runs on through a lost gateway',
  async (latencyMs) => {
    const mesh = await meshOf(hall(), { hosts: 3 });
    const client = await mesh.connect({ latencyMs, host: 'host-3' });
    expect(Math.abs(client.now - mesh.now())).toBeLessThan(latencyMs / 1000 + 0.01);
    await mesh.run(2);
    expect(client.now).toBeCloseTo(mesh.now(), 2);
    expect(Math.abs(client.now - (await as(mesh, client.me.id, (self) => self.now)))).toBeLessThan(0.05);

    const statuses: string[] = [];
    client.onStatus((status) => statuses.push(status));
    mesh.killHost('host-3');
    for (let tick = 0; tick < 200; tick++) {
      await mesh.step(1);
      expect(Math.abs(client.now - mesh.now())).toBeLessThan(0.01);
    }
    expect(statuses).toEqual(['reconnecting', 'playing']);
    mesh.takeProblems();
  },
);

/** A link of 80 to 120 ms each way, to a mesh whose clock is `meshAt` the local one. Gives a reading every 10 ms. */
function readings(meshAt: (local: number) => number) {
  const random = seededRandom('jitter');
  const way = () => 80 + 40 * random();
  let local = 0;
  const clock = new MeshClock(() => local);
  const all: { now: number; error: number }[] = [];
  for (; local < 60_000; local += 10) {
    const readAt = local - way();
    if (local % 50 === 0) clock.hear(meshAt(readAt));
    if (local % 5000 === 200) clock.hear(meshAt(readAt), readAt - way());
    all.push({ now: clock.now, error: Math.abs(clock.now - meshAt(local)) });
  }
  return { steps: all.slice(1).map(({ now }, index) => now - all[index].now), errors: all.map(({ error }) => error) };
}

test('under jitter and drift, client.now stays within a tenth of real speed, and within the jitter of the truth', () => {
  const { steps, errors } = readings((local) => 1e12 + local * 1.0002);
  expect(Math.min(...steps)).toBeGreaterThan(8.99);
  expect(Math.max(...steps)).toBeLessThan(11.01);
  expect(Math.max(...errors.slice(200))).toBeLessThan(25);
});

test.each([3_600_000, -3000])('when mesh time is set by %i ms, client.now follows and never goes back', (jumpMs) => {
  const { steps, errors } = readings((local) => 1e12 + local + (local > 20_000 ? jumpMs : 0));
  expect(Math.min(...steps)).toBeGreaterThanOrEqual(0);
  expect(Math.max(...errors.slice(3000))).toBeLessThan(25);
});
