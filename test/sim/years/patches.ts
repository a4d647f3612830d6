// A patch that renames a field and adds a container, one that must be refused, and old code that comes back.

import { z } from 'zod';
import type { HostNode } from '../../../actors/host/host.ts';
import { defineEntity, defineWorld } from '../../../api/index.ts';
import { sleep } from '../../../transport/clock/clock.ts';
import type { Run } from '../run.ts';
import type { Findings } from '../scenario.ts';
import { fields, rules, spec } from './game.ts';

const trips = 30;
const fieldOf = { old: 'steps', patched: 'paces', misfit: 'strides' };
type Code = keyof typeof fieldOf;

/** Under these, a host may be given up while it runs on, and it stops only when it hears of the switch. */
const deceivers = ['pauses', 'partitions', 'lossStorms', 'delayStorms', 'repeatStorms', 'storeStalls'];

export class Patches {
  readonly sideBySide: string[] = [];
  readonly #misfits: HostNode[] = [];
  readonly #games = new Map<Code, unknown>();
  #next: Code = 'old';
  #hasPatchRun = false;
  #isCourierStored = false;

  constructor(private readonly run: Run) {}

  get game(): any {
    if (!this.#games.has(this.#next)) this.#games.set(this.#next, this.#build(this.#next));
    return this.#games.get(this.#next);
  }

  /** From the patch on, every host that starts has it. */
  async operate() {
    const { run } = this;
    const wait = (maxSeconds: number) => sleep(run.mesh.clock, Math.ceil(1000 * maxSeconds * run.random()));
    await wait(6);
    if (run.random() < 0.5 && this.#isCourierStored) {
      for (const _ of run.mesh.serving) this.#misfits.push(this.#start('misfit'));
      await wait(1);
    }
    if (run.random() < 0.25) return;
    const isOneAtATime = run.random() < 0.5;
    const old = [...run.mesh.hosts.values()].filter(({ node }) => node.context.game === this.game['~model']);
    this.#next = 'patched';
    for (const { node, process } of old) {
      if (isOneAtATime && process.state === 'running') process.enter(() => void node.drain());
      await wait(1);
      run.addHost();
    }
    await wait(2);
    if (run.random() < 0.3 && this.#hasPatchRun) this.#start('old');
  }

  /** Every trip was reported once, and counted once, whatever the field was called at the time. */
  tripsKept({ stored }: Findings) {
    const [courier] = stored.ofKind('courier');
    const made = courier?.serverState.steps ?? courier?.serverState.paces;
    const reported = stored.ofKind('registry')[0]?.serverState.trips;
    return made === trips && reported === trips
      ? []
      : [`${made} trips were made, and ${reported} reported, of ${trips}`];
  }

  misfitServed() {
    return this.#misfits.filter(({ context }) => context.releases.reign).map(({ name }) => `${name} served`);
  }

  #start(code: Code) {
    const next = this.#next;
    this.#next = code;
    const { node } = this.run.addHost();
    this.#next = next;
    node.ready.catch(({ code }) => code === 'Incompatible' && this.run.count('refusals'));
    return node;
  }

  #note(code: Code, host: string, sender = code) {
    const { run } = this;
    if (code === 'patched' && !this.#hasPatchRun) run.count('patches');
    this.#hasPatchRun ||= code === 'patched';
    if (code !== 'old' || !this.#hasPatchRun) return;
    const isDeceived = run.hasLastingFault || deceivers.some((fault) => run.counts[fault] > 0);
    const knows = run.mesh.hosts.get(host)?.node.context.releases.isSuperseded;
    if (sender === 'patched') this.sideBySide.push(`${host} took mail from the new release`);
    else if (knows || !isDeceived) this.sideBySide.push(`${host} ran the old release after the new had begun`);
  }

  #build(code: Code) {
    const field = fieldOf[code];
    const count = z.int().default(0);
    const isPatched = code === 'patched';
    const annex = isPatched ? [{ id: 'annex', center: [0, 0, 200], size: [10, 10, 10] }] : [];
    const world: any = defineWorld({
      ...spec,
      containers: [...spec.containers, ...annex],
      entities: {
        ...spec.entities,
        courier: defineEntity({
          version: isPatched ? 2 : 1,
          serverState: z.object({ [field]: count }),
          messages: { trip: {} },
        }),
        registry: defineEntity({
          keyed: true,
          serverState: z.object({ trips: count }),
          messages: { report: z.string() },
        }),
      },
    });
    const trip = (self) => {
      this.#note(code, self.host);
      // It has been handed over, and so committed.
      this.#isCourierStored ||= self.location.containerId === fields[1];
      self.send('registry:town', 'report', code);
      self.teleport(fields[++self.serverState[field] % 2], [0, 0, 0]);
      if (self.serverState[field] < trips) self.after(0.3, 'trip');
    };
    const report = (self, sender) => {
      this.#note(code, self.host, sender);
      self.serverState.trips++;
    };
    const migrations = isPatched ? { 2: ({ serverState }) => ({ serverState: { paces: serverState.steps } }) } : {};
    return world.implement({
      ...rules,
      populate(box) {
        rules.populate(box);
        if (box.id === fields[0]) box.spawn('courier');
      },
      entities: {
        ...rules.entities,
        courier: { migrations, spawned: (self) => self.after(0.3, 'trip'), messages: { trip } },
        registry: { messages: { report } },
      },
    });
  }
}
