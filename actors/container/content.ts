import { loadRapier } from '../../runtime/systems/physics/rapier.ts';
import type { Place } from '../../runtime/topology/place.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'game' | 'placement' | 'roles'>;

/** Runs the game's content loader once for each scope that has a container on this host. */
export class Content {
  readonly #scopes = new Map<string, { users: number; loading?: Promise<unknown> }>();

  constructor(private readonly context: Context) {
    // Or players would wait for it, when a patch or a failover gives this host its first container. `load` tells of a failure.
    if (context.game.world.physics && context.roles.includes('worker')) loadRapier().catch(() => {});
  }

  /** Returns the function that ends the container's use of the scope's content. */
  use({ scopeKey }: Place): () => void {
    const scope = this.#scopes.get(scopeKey) ?? { users: 0 };
    this.#scopes.set(scopeKey, scope);
    scope.users++;
    return () => {
      if (--scope.users === 0) this.#scopes.delete(scopeKey);
    };
  }

  /** Has the next `load` call the loader again, though the last call has not ended. */
  abandon({ scopeKey }: Place): void {
    this.#scopes.get(scopeKey)!.loading = undefined;
  }

  async load({ scopeKey }: Place): Promise<void> {
    const { game, placement } = this.context;
    if (game.world.physics) await loadRapier();
    const scope = this.#scopes.get(scopeKey);
    if (!game.loadContent || scopeKey === '' || !scope) return;
    try {
      const template = placement.instances.get(scopeKey)?.template ?? null;
      await (scope.loading ??= Promise.resolve(game.loadContent({ scopeKey, template })));
    } catch (error) {
      scope.loading = undefined;
      throw error;
    }
  }
}
