import { notFound, unknownMessage } from '../container/requests.ts';
import { kindOf } from '../entity/id.ts';
import { type EntityRecord, positionIn, rotationIn, velocityIn } from '../entity/record.ts';
import { attempt, failure, type Outcome, quote, SeamlineError } from '../error.ts';
import { answerOnce } from '../mail/answers.ts';
import { type Checked, checkPayload } from '../mail/payload.ts';
import type { Answer, Ask } from '../mail/signal.ts';
import type { Atlas } from '../space/atlas.ts';
import { add, zero } from '../space/vector.ts';
import type { WorldModel } from '../world/model.ts';
import type { Home } from './home.ts';

function describeStored(world: WorldModel, home: Home, atlas: Atlas, record: EntityRecord): unknown {
  const { id, pose, epoch, state = {}, ownerState = {}, serverState = {}, traits, player } = record;
  const location = home.locationOf(record);
  return {
    id,
    kind: kindOf(id),
    location,
    position: add(atlas.resolve(location)?.center ?? zero, positionIn(pose)),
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
  };
}

function queue(world: WorldModel, home: Home, id: string, { name, payload }: Ask): Outcome {
  const kind = world.kinds.get(kindOf(id))!;
  const call = kind.messages.get(name);
  if (!call && !name.startsWith('sys.')) return failure(unknownMessage(name, kind.name, kind.messages.keys()));
  if (!call || call.reply) {
    return failure(
      new SeamlineError('Offline', `${quote(id)} is offline, so only a message with no reply can wait for it.`),
    );
  }
  const parsed = attempt(() => checkPayload(call.payload, payload, name));
  return parsed.error ? parsed : home.keep({ to: id, name, ...(parsed.value as Checked), version: kind.version });
}

/** Answers an ask to an entity that has this session as its home, or is kept here as a companion. */
export function askAtHome(world: WorldModel, home: Home, atlas: Atlas, id: string, ask: Ask): Answer {
  const record = home.record(id);
  if (!record) {
    const next = home.router.trace(id, ask.hop);
    return next === 'gone' ? { outcome: notFound(id) } : { next };
  }
  if (ask.name === 'sys.describe') return { outcome: { value: describeStored(world, home, atlas, record) } };
  const answers = record.answers ?? {};
  const outcome = answerOnce(answers, ask.ticket, home.now(), () => queue(world, home, id, ask));
  home.remember(id, answers);
  return { outcome };
}
