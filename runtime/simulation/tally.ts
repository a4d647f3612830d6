import type { Outcome } from '../base/error.ts';
import type { Entity } from '../entity/entity.ts';
import type { Handler } from '../schema/model.ts';
import { Transactions } from './transactions.ts';

/** What the running handler has asked for so far. No queue holds it until the handler returns. */
export class Tally {
  bytes = 0;
  /** Messages and spawns. */
  offspring = 0;
  timers = 0;
  timerBytes = 0;
  tasks = 0;
  taskBytes = 0;
  eventBytes = 0;
}

/** Gives each handler a tally of its own. */
export class TalliedTransactions extends Transactions {
  #tally: Tally | undefined;

  get tally(): Tally {
    return (this.#tally ??= new Tally());
  }

  override run(
    subject: unknown,
    entity: Entity | undefined,
    name: string,
    handler: Handler,
    detail?: unknown,
  ): Outcome {
    this.#tally = undefined;
    return super.run(subject, entity, name, handler, detail);
  }
}
