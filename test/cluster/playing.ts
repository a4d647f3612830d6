import { expect, onTestFinished } from 'vitest';
import { Load } from '../chaos/load.ts';
import { EmbeddedRig, NatsRig, type Rig } from '../chaos/rig.ts';

/** NATS, and hosts that are not started yet. All of it ends with the test. */
export async function natsRig(size: { nodes: number; hosts: number }): Promise<NatsRig> {
  const rig = new NatsRig();
  onTestFinished(() => rig.stop());
  await rig.prepare(size);
  return rig;
}

export async function embeddedRig(): Promise<EmbeddedRig> {
  const rig = new EmbeddedRig();
  onTestFinished(() => rig.stop());
  await rig.prepare();
  return rig;
}

/** Starts the rig's hosts, with the chaos game in full swing on them. */
export async function play(rig: Rig, size = { bots: 6, traders: 48 }): Promise<Load> {
  const load = new Load(rig, 'test');
  onTestFinished(() => load.close());
  await load.start(size);
  return load;
}

export async function expectSound(rig: Rig, load: Load) {
  await load.restBots();
  const { violations, work } = await rig.asking((ask) => load.audit(ask));
  expect([...rig.crashes, ...violations]).toEqual([]);
  return work;
}
