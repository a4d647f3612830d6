import { attempt, failure, type Outcome, quote, SeamlineError } from '../base/error.ts';
import { type EntityRecord, positionIn, rotationIn, velocityIn } from '../entity/record.ts';
import { add, zero } from '../math/vector.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { WorldModel } from '../schema/model.ts';
import { type Checked, checkPayload } from '../schema/payload.ts';
import { notFound, unknownMessage } from '../simulation/requests.ts';
import type { Answer, Ask } from '../simulation/signal.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import type { SessionState } from './session-state.ts';

type Deps = { readonly world: WorldModel; readonly session: SessionState; readonly placement: PlacementView };

const offline = (id: string, consequence = ''): Outcome =>
  failure(new SeamlineError('Offline', `${quote(id)} is offline${consequence}.`));

function describeStored({ world, session, placement }: Deps, record: EntityRecord): unknown {
  const { id, pose, epoch, state = {}, ownerState = {}, serverState = {}, traits, player } = record;
  const location = session.locationOf(record);
  return {
    id,
    kind: kindOf(id),
    location,
    position: add(placement.resolve(location)?.center ?? zero, positionIn(pose)),
    velocity: velocityIn(pose),
    rotation: rotationIn(pose),
    state,
    ownerState,
    serverState,
    epoch,
    host: null,
    identity: player?.identity ?? null,
    party: traits?.party ?? null,
    priority: traits?.priority ?? world.kinds.get(kindOf(id))?.priority,
    carrier: null,
    asleep: true,
    lentTo: traits?.lien?.holder.borrower ?? null,
  };
}

function queue({ world, session }: Deps, id: string, { name, payload }: Ask): Outcome {
  const kind = world.kinds.get(kindOf(id))!;
  const call = kind.messages.get(name);
  if (!call && !name.startsWith('sys.')) return failure(unknownMessage(name, kind.name, kind.messages.keys()));
  if (!call || call.reply) return offline(id, ', so only a message with no reply can wait for it');
  if (call.offline === 'drop') return offline(id, `, so ${name} was dropped, as its kind declares`);
  const parsed = attempt(() => checkPayload(call.payload, payload, name));
  return parsed.error ? parsed : session.keep({ to: id, name, ...(parsed.value as Checked), version: kind.version });
}

/** Answers an ask to an entity that has this session as its home, or is kept here as a companion. */
export function askStored(deps: Deps, id: string, ask: Ask): Answer {
  const { session } = deps;
  const record = session.record(id);
  if (!record) {
    const next = session.router.trace(id, ask.hop);
    return next === 'gone' ? { outcome: notFound(id) } : { next };
  }
  if (ask.name === 'sys.describe') return { outcome: { value: describeStored(deps, record) } };
  if (ask.name === 'sys.locate') return { outcome: offline(id) };
  return { outcome: session.answerOnce(id, ask.ticket, () => queue(deps, id, ask)) };
}
