import type { AnyActorRef } from 'xstate';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import type { Asker } from '../shared/asker.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { RpcContext } from './host-rpc.ts';

/** What the admin endpoint looks at on its host. `work.actor` is the root of `work.actors`. */
export interface ObservedHost {
  readonly name: string;
  readonly context: RpcContext &
    Pick<
      HostContext,
      'game' | 'bus' | 'time' | 'placement' | 'clock' | 'search' | 'detector' | 'profiler' | 'releases'
    >;
  readonly asker: Pick<Asker, 'ask'>;
  readonly work: { readonly actor: AnyActorRef; readonly actors: AnyActorRef[]; readonly simulations: Assembly[] };
}
