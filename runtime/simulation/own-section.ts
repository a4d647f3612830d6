import type { Fields } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import type { Section } from '../entity/record.ts';
import { SectionAccess } from './section-proxy.ts';
import type { Transactions } from './transactions.ts';

/** A section of an entity's state, as its own handlers read and write it. */
export class OwnSection extends SectionAccess {
  readonly #entity: Entity;
  readonly #section: Section;
  readonly #transactions: Transactions;

  constructor(transactions: Transactions, entity: Entity, section: Section) {
    super();
    this.#entity = entity;
    this.#section = section;
    this.#transactions = transactions;
  }

  get name(): string {
    return `self.${this.#section}`;
  }

  read(): Fields {
    this.#transactions.use(this.#entity);
    return this.#entity[this.#section];
  }

  write(fields: Fields): void {
    this.#transactions.write(this.#entity.self, this.#entity);
    this.#entity[this.#section] = fields;
  }
}
