const kinds = ['player', 'pet', 'trader', 'mayfly', 'crate', 'cart'];

/** No client sees an entity leave and enter again for crossing a seam, until a fault gives it an excuse. */
export class Seams {
  readonly faults: string[] = [];

  constructor(private readonly isExcused: () => boolean) {}

  watch(client) {
    /** The epoch at which each entity left the view, in the pawn's scope, since the pawn came there. */
    const left = new Map<string, number>();
    const scopeOf = ({ location }) => location.scopeKey;
    let scope = scopeOf(client.me);
    const isBeside = (replica) => {
      if (scope !== scopeOf(client.me)) left.clear();
      scope = scopeOf(client.me);
      return scopeOf(replica) === scope;
    };
    client.onFrame(() => isBeside(client.me));
    // A new gateway may be a moment behind the last, and still have an entity that has despawned.
    client.onStatus(() => left.clear());
    for (const kind of kinds) {
      client.onLeave(kind, (replica) => isBeside(replica) && left.set(replica.id, replica.epoch));
      client.onEnter(kind, (replica) => {
        // A trip to another scope and back, or a logout and a login, takes two epochs.
        if (isBeside(replica) && replica.epoch <= left.get(replica.id)! + 1 && !this.isExcused())
          this.faults.push(`${client.identity} saw ${replica.id} leave and enter ${replica.location.containerId}`);
        left.delete(replica.id);
      });
    }
  }
}
