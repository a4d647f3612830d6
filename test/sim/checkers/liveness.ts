import { address } from '../../../runtime/base/address.ts';
import { sleep } from '../../../transport/clock/clock.ts';
import type { Run } from '../run.ts';

/** Asks until `isDone`, which a container may take a moment to show. */
async function insist(run: Run, isDone: (answer) => boolean, to: string, name: string, payload?: unknown) {
  for (;;) {
    const answer = await run.ask(to, name, payload, { timeoutSeconds: 1 });
    await sleep(run.mesh.clock, answer ? 400 : 100);
    if (isDone(answer)) return;
  }
}

/**
 * Every container, loaded or not, fires a timer and commits, and every player has a command acknowledged.
 * Gives what has not by `recoverySeconds`, and how long the rest took.
 */
export async function liveness(run: Run, recoverySeconds: number) {
  const { clock } = run.mesh;
  const startedAt = clock.now();
  const waiting = new Set<string>();
  const expect = (what: string, served: Promise<unknown>) => {
    waiting.add(what);
    return served.then(() => waiting.delete(what));
  };
  const places = [...run.mesh.hosts.values()].flatMap(({ node }) => [...node.context.placement.places.values()]);
  const containers = new Set(places.filter(({ shape }) => shape === 'box').map(({ id }) => id));
  const probes = [...containers].map((id) => {
    const name = `${id} ${startedAt}`;
    const init = { kind: 'probe', serverState: { name } };
    return expect(
      id,
      insist(run, () => run.probed.has(name), address('container', id), 'sys.spawn', init),
    );
  });
  // Short faults can take seven hosts in a row from a container. Its stated wait then holds up whoever needs it.
  const deadline = () => Math.max(startedAt, run.retryAt) + recoverySeconds * 1000;
  const timeUp = async () => {
    while (clock.now() < deadline()) await sleep(clock, Math.ceil(deadline() - clock.now()));
  };
  await Promise.race([
    Promise.all([
      ...probes,
      expect('the bank', insist(run, Boolean, 'entity/bank:town', 'visit')),
      ...run.players.map((player) => expect(player.identity, player.served())),
    ]),
    timeUp(),
  ]);
  return {
    faults: [...waiting].map((what) => `${what} was not served within ${recoverySeconds} s`),
    seconds: Math.round((clock.now() - startedAt) / 100) / 10,
  };
}
