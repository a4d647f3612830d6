import { isDeepStrictEqual } from 'node:util';
import { distance, sameLocation } from '../../../../api/index.ts';

/** A client works out a rider's seat from two poses, and may not hold the carrier's. */
const isInPlace = (truth, replica) =>
  replica.carrier === null
    ? sameLocation(truth.location, replica.location)
    : truth.location.containerId.endsWith(replica.carrier) && distance(truth.position, replica.latestPosition) < 1e-6;

/** The whole of a scope is within the view radius, so a quiet client holds exactly what is in its pawn's scope. */
export function views({ live, players }) {
  return players
    .filter(({ client }) => client && client.status !== 'closed')
    .flatMap(({ client, identity, isPlaying }) => {
      if (!isPlaying) return [`${identity} is still ${client.status}`];
      const faults: string[] = [];
      const held = [
        'player',
        'pet',
        'trader',
        'mayfly',
        'crate',
        'cart',
        'counter',
        'riser',
        'metronome',
        'pest',
        'mural',
        'probe',
      ].flatMap((kind) => client.all(kind));
      for (const replica of held) {
        const truth = live.find(({ id }) => id === replica.id);
        const isVisible = truth && client.scopePose(truth.location.scopeKey);
        if (!isVisible) faults.push(`${identity} holds ${replica.id}, which it should not`);
        else if (!isInPlace(truth, replica)) faults.push(`${identity} has ${replica.id} in the wrong place`);
        else if (!isDeepStrictEqual(truth.state, replica.state))
          faults.push(`${identity} has old state for ${replica.id}`);
      }
      const me = live.find(({ id }) => id === client.me.id);
      if (!isDeepStrictEqual(me?.ownerState, client.me.ownerState)) faults.push(`${identity} has old ownerState`);
      for (const { id, location, position } of live) {
        const isNear = me && Math.hypot(...position.map((part, axis) => part - me.position[axis])) < 119;
        if (isNear && !id.startsWith('wisp:') && location?.scopeKey === me.location.scopeKey && !client.get(id))
          faults.push(`${identity} lacks ${id}`);
      }
      return faults;
    });
}
