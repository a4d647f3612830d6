import { containerKey, wholeKeyOf } from '../../../../runtime/base/actor-key.ts';
import { instanceContainerId } from '../../../../runtime/base/ids.ts';
import { shrine } from '../pilgrim.ts';

/** The pilgrim has arrived in the instance or been told that it will not, and only one of those, once. */
export function teleports({ stored }) {
  const pilgrims = stored.ofKind('pilgrim');
  if (pilgrims.length !== 1) return [`there are ${pilgrims.length} pilgrims`];
  const [{ at, serverState }] = pilgrims;
  const outcomes =
    Number(wholeKeyOf(at) === containerKey(instanceContainerId(shrine.scopeKey, shrine.part))) + serverState.refusals;
  return outcomes === 1 ? [] : [`the pilgrim is in ${at}, after ${serverState.refusals} refusals`];
}
