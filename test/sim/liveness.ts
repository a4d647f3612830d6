import { sleep } from '../../transport/clock/clock.ts';
import type { Run } from './run.ts';

/** Asks until `isDone`, which a container may take a moment to show. */
export async function insist(run: Run, isDone: (answer) => boolean, to: string, name: string, payload?: unknown) {
  for (;;) {
    const answer = await run.ask(to, name, payload, { timeoutSeconds: 1 });
    await sleep(run.mesh.clock, answer ? 400 : 100);
    if (isDone(answer)) return;
  }
}

/** Every probe of the scenario resolves, and every player has a command acknowledged. Gives what has not in time, and how long the rest took. */
export async function liveness(run: Run, recoverySeconds: number) {
  const { clock } = run.mesh;
  const startedAt = clock.now();
  const waiting = new Set<string>();
  const expect = (what: string, served: Promise<unknown>) => {
    waiting.add(what);
    return served.then(() => waiting.delete(what));
  };
  const probes = Object.entries(run.scenario.probes?.() ?? {}).map(([what, served]) => expect(what, served));
  // Short faults can take seven hosts in a row from a container. Its stated wait then holds up whoever needs it.
  const deadline = () => Math.max(startedAt, run.retryAt) + recoverySeconds * 1000;
  const timeUp = async () => {
    while (clock.now() < deadline()) await sleep(clock, Math.ceil(deadline() - clock.now()));
  };
  await Promise.race([
    Promise.all([...probes, ...run.players.map((player) => expect(player.identity, player.served()))]),
    timeUp(),
  ]);
  return {
    faults: [...waiting].map((what) => `${what} was not served within ${recoverySeconds} s`),
    seconds: Math.round((clock.now() - startedAt) / 100) / 10,
  };
}
