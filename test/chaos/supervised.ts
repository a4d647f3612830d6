import { setTimeout as delay } from 'node:timers/promises';
import { connectMesh } from 'seamline/host';
import { type Random, seededRandom } from '../../runtime/base/random.ts';
import { seamline } from '../cluster/seamline.ts';
import { freePort } from '../support/free-port.ts';
import { until } from '../support/until.ts';
import { world } from './game.mjs';
import { Load } from './load.ts';
import { endure, type Plan } from './phases.ts';
import { EmbeddedRig } from './rig.ts';

const size = 3;
const token = 'the-chaos-run-token';

/** `seamline host --hosts 3`. */
export class SupervisedRig extends EmbeddedRig {
  #url = '';

  override async prepare(): Promise<void> {
    const port = await freePort();
    this.#url = `http://127.0.0.1:${port}`;
    const admin = ['--admin-port', String(port), '--admin-token', token];
    await this.layOut(['machine'], ['--data', this.data, '--hosts', String(size), '--freeze-timeout', '5', ...admin]);
  }

  restart() {
    return seamline('restart', '--admin-url', this.#url, '--admin-token', token);
  }

  async status(): Promise<{ coordinator: string; release: string; hosts: { name: string; state: string }[] }> {
    const mesh: any = await connectMesh(world, { admin: { url: this.#url, token } });
    return mesh.ask('mesh', 'sys.describe').finally(() => mesh.close());
  }
}

/** Each starts on a whole set of hosts. */
function faultsOf(rig: SupervisedRig, random: Random) {
  const [machine] = rig.hosts;
  const anyHost = () => machine.hostNames[Math.floor(random() * size)];
  const coordinator = async () => (await until('a status', () => rig.status())).coordinator;
  const gone = (names: string[]) =>
    until(`${names.join(' and ')} to go`, () => names.every((name) => !machine.hostNames.includes(name)), 90_000);
  const strike = async (signal: NodeJS.Signals, ...names: string[]) => {
    for (const name of names) machine.signalHost(name, signal);
    await gone(names);
  };
  const pause = async (send: (signal: NodeJS.Signals) => void) => {
    send('SIGSTOP');
    await delay(500 + 2500 * random());
    send('SIGCONT');
  };
  const restart = () => {
    machine.signal('SIGHUP');
    return gone(machine.hostNames);
  };
  const patch = async (meanwhile?: () => Promise<unknown>) => {
    const { release } = await until('a status', () => rig.status());
    rig.deploy(++rig.patches);
    await Promise.all([restart(), meanwhile?.()]);
    await until('the patch to be in charge', async () => (await rig.status()).release !== release, 60_000);
  };
  return {
    killHost: () => strike('SIGKILL', anyHost()),
    freezeCoordinator: async () => strike('SIGSTOP', await coordinator()),
    pauseHost: (name = anyHost()) => pause((signal) => machine.signalHost(name, signal)),
    restart,
    patch: () => patch(),
    async refusedPatch() {
      rig.deploy(0, false);
      const { code, output } = await rig.restart();
      rig.deploy(rig.patches);
      if (code !== 1 || !output.includes('no migration to version 2'))
        throw new Error(`A misfit was let in: ${output}`);
    },
    async killDuringPatch() {
      const victim = await coordinator();
      await patch(async () => {
        await until('a standby', () => machine.hostNames.length > size || !machine.hostNames.includes(victim), 60_000);
        await strike('SIGKILL', victim);
      });
    },
    killCoordinator: async () => strike('SIGKILL', await coordinator()),
    pauseSupervisor: () => pause((signal) => machine.signal(signal)),
    killEveryHost: () => strike('SIGKILL', ...machine.hostNames),
    killDuringRestart: () => Promise.all([restart(), strike('SIGKILL', anyHost())]),
    killSupervisor: () => machine.end('SIGKILL').then(() => machine.start()),
  };
}

/** Does every fault once, and goes on until the plan's time is up. */
export async function supervisedPhase(rig: SupervisedRig, plan: Plan) {
  const random = seededRandom(`${plan.seed} supervised`);
  const load = new Load(rig, plan.seed);
  const faults = Object.entries(faultsOf(rig, random));
  const done: Record<string, number> = {};
  const isWhole = async () => {
    const { hosts } = await rig.status();
    const { hostNames } = rig.hosts[0];
    return hostNames.length === size && hosts.length === size && hosts.every(({ name }) => hostNames.includes(name));
  };
  try {
    await load.start(plan);
    const verdict = await endure(rig, load, plan, async () => {
      const endAt = performance.now() + plan.seconds * 1000;
      for (let turn = 0; turn < faults.length || performance.now() < endAt; turn++) {
        // Longer than a container's probation, so that none is quarantined.
        await delay(2000 + 1000 * random());
        const [name, fault] = faults[turn < faults.length ? turn : Math.floor(random() * faults.length)];
        plan.log(`${name}, under --hosts`);
        done[name] = (done[name] ?? 0) + 1;
        await load.suffer(async () => {
          await fault();
          await until('every host to be there', isWhole, 90_000);
        });
        await load.recovered();
      }
    });
    const kills = Object.entries(done).reduce((sum, [name, count]) => sum + (name.startsWith('kill') ? count : 0), 0);
    return { ...verdict, faults: done, kills };
  } finally {
    load.close();
  }
}
