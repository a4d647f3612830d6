import { quote, SeamlineError } from '../runtime/base/error.ts';
import { checkFields, checkFlag, checkName, checkNumber } from '../runtime/base/value.ts';
import type { Contract } from '../runtime/schema/contract.ts';
import type { World } from '../runtime/schema/define-world.ts';
import { LiveClient } from './live-client.ts';
import { loadLand } from './load-land.ts';
import type { Platform } from './platform.ts';
import { loadPhysics } from './prediction/load-physics.ts';
import { Stepper } from './prediction/stepper.ts';
import { isPredictable } from './prediction/subject.ts';
import type { Client, ConnectOptions } from './types.ts';

const optionNames = [
  'url',
  'token',
  'loadContent',
  'interpolationMs',
  'timeoutSeconds',
  'predict',
  'reload',
  'onQueue',
  'signal',
];

export async function connectOn<W extends Contract>(
  platform: Platform,
  world: World<W>,
  options: ConnectOptions,
): Promise<Client<W>> {
  if (!world?.['~model']?.kinds)
    throw new SeamlineError('BadOption', "connect's first argument must be what defineWorld returned.");
  const { url, interpolationMs = 0, timeoutSeconds = 1 } = checkFields(options, "connect's options", optionNames);
  const urls = [url].flat();
  for (const each of urls.length > 0 ? urls : [undefined]) checkName(each, 'url');
  checkNumber(interpolationMs, 'interpolationMs', 0, 5000);
  checkNumber(timeoutSeconds, 'timeoutSeconds', 0.001, 86_400);
  checkFlag(options.predict, 'predict');
  checkFlag(options.reload, 'reload');
  const { signal, onQueue } = options;
  if (onQueue !== undefined && typeof onQueue !== 'function')
    throw new SeamlineError('BadValue', `onQueue must be a function, but it is ${quote(onQueue)}.`);
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function')
    throw new SeamlineError('BadValue', `signal must be an AbortSignal, but it is ${quote(signal)}.`);
  const model = world['~model'];
  const predicted = options.predict === false ? [] : [...model.kinds.values()].filter(isPredictable);
  const predicts = predicted.length > 0;
  const StaticColliders = predicted.some(({ body }) => body?.type === 'character') ? await loadPhysics() : undefined;
  const land = model.lands.size > 0 ? await loadLand() : undefined;
  signal?.throwIfAborted();
  const cells = land && new land.DrawnCells(platform, model);
  const stepper = predicts
    ? new Stepper(model, StaticColliders && new StaticColliders(model, cells?.geometry))
    : undefined;
  const client = new LiveClient(model, options, platform, stepper, cells);
  const close = (): void => client.close();
  signal?.addEventListener('abort', close);
  const reloads = options.reload ? platform.reloads : undefined;
  void client.closed.then(({ reason }) => {
    signal?.removeEventListener('abort', close);
    if (reason === 'Incompatible') reloads?.reload();
  });
  await client.ready.finally(() => signal?.throwIfAborted());
  reloads?.forget();
  return client as unknown as Client<W>;
}
