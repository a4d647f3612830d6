import type { AnyActorRef } from 'xstate';
import type { PortalState } from '../../runtime/schema/portal-link.ts';
import type { LinkActor, LinkSetup } from '../../runtime/systems/portals/live-link.ts';
import type { HostContext } from '../shared/host-context.ts';
import { linkMachine } from './link-machine.ts';

/** Starts a link's actor under its container's. `live` holds it until it ends. */
export function startLink(
  context: Pick<HostContext, 'createChild'>,
  container: AnyActorRef,
  setup: LinkSetup,
  live: Set<AnyActorRef>,
): LinkActor {
  const { address, party, closeHoldSeconds, initial } = setup;
  const id = `${address}#${encodeURIComponent(party)}`;
  const actor = context.createChild(linkMachine, id, { party, closeHoldSeconds, initial }, container);
  live.add(actor);
  actor.subscribe({
    next: ({ value, context }) => {
      if (value !== 'Abandoned')
        setup.show((typeof value === 'string' ? value : Object.keys(value)[0]) as PortalState, context);
    },
    complete: () => live.delete(actor),
    error: () => live.delete(actor),
  });
  actor.start();
  return {
    send: (event) => live.has(actor) && actor.send(event),
    stop: () => live.has(actor) && actor.send({ type: 'abandon' }),
  };
}
