import { digest } from '../base/digest.ts';
import { attempt, quote, SeamlineError } from '../base/error.ts';
import type { Image } from '../durable/ledger.ts';
import { type EntityRecord, readStored } from '../entity/record.ts';
import { undeliverable } from '../messaging/router.ts';
import { type Release, releaseOf } from '../placement/release.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { GameModel } from '../schema/model.ts';
import { refusal } from '../schema/outline.ts';
import { type Named, upgrade } from '../schema/payload.ts';
import type { Envelope } from './envelope.ts';
import type { Task } from './tasks.ts';

function refuse(message: string): never {
  throw new SeamlineError('StoredData', message);
}

/** Judges whether a game can load what another release has stored. It changes nothing. */
export class StoredFit {
  /** The kinds whose stored form differs. Others may have misfits of old, which are not this patch's doing. */
  readonly changed = new Set<string>();
  /** Whether the contracts alone show that something which the old release could store would not load. */
  isInDoubt = false;
  readonly #haveTasksChanged: boolean;
  readonly #passed = new WeakSet<EntityRecord>();

  /** Throws if a version was raised with no migration to it. */
  constructor(
    private readonly game: GameModel,
    private readonly before: Release,
  ) {
    const after = releaseOf(game.world);
    const hasPawnChanged = before.parts['the pawn'] !== after.parts['the pawn'];
    this.#haveTasksChanged = before.parts.tasks !== after.parts.tasks;
    for (const [name, was] of Object.entries(before.kinds)) {
      const kind = game.world.kinds.get(name);
      const is = kind && after.kinds[name];
      if (!hasPawnChanged && digest(was) === digest(is)) continue;
      this.changed.add(name);
      if (hasPawnChanged || !is || is.keyed !== was.keyed || is.version < was.version) this.isInDoubt = true;
      else if (is.version === was.version) {
        const isRefused = (part: string): boolean =>
          is.outlines[part] ? refusal(was.outlines[part], is.outlines[part], part) !== undefined : !part.includes('.');
        this.isInDoubt ||= Object.keys(was.outlines).some(isRefused);
      }
      for (let version = was.version + 1; kind && version <= kind.version; version++)
        if (!game.behaviours[kind.index].migrations?.[version])
          refuse(
            `${name}'s version has gone from ${was.version} to ${kind.version}, with no migration to version ${version}.`,
          );
    }
  }

  /** Throws for the first thing in a journal that would not load. All of a running container loads today. */
  check(image: Image, isRunning: boolean): void {
    const rows = <T>(table: string): Iterable<T> => (image.get(table)?.values() ?? []) as Iterable<T>;
    for (const record of rows<EntityRecord>('entities')) this.#checkEntity(record, isRunning);
    for (const record of rows<EntityRecord>('stored')) this.#checkEntity(record, false);
    for (const envelope of rows<Envelope>('outbox')) {
      if ('entities' in envelope) for (const record of envelope.entities) this.#checkEntity(record, false);
      if (envelope.type !== 'message') continue;
      for (const message of [envelope, ...(envelope.rest ?? [])])
        if (this.changed.has(kindOf(envelope.to)) && message.name !== undeliverable)
          this.#checkPayload(envelope.to, message.version, 'pending', message);
    }
    for (const task of rows<Task>('tasks'))
      if (this.#haveTasksChanged || this.changed.has(kindOf(task.entity)))
        this.#checkPayload(task.entity, task.version, 'tasks', { ...task, name: task.task });
  }

  #checkEntity(record: EntityRecord, isRunning: boolean): void {
    const name = kindOf(record.id);
    if (this.#passed.has(record) || !(isRunning || this.changed.has(name))) return;
    readStored(this.game, record);
    const { kinds, pawn } = this.game.world;
    if (record.player && pawn?.name !== name)
      refuse(`The stored entity ${quote(record.id)} is a player's, and ${name} is no longer the pawn.`);
    if (this.before.kinds[name]?.keyed === !kinds.get(name)!.keyed)
      refuse(`The stored entity ${quote(record.id)} cannot be found again, since keyed has changed for ${name}.`);
    // A replay changes the list of timers and messages in place.
    if (!record.pending?.length) this.#passed.add(record);
  }

  #checkPayload(id: string, version = 1, list: 'pending' | 'tasks', item: Named): void {
    const kind = this.game.world.kinds.get(kindOf(id));
    const { error } = attempt(() => kind && upgrade(this.game, kind, version, list, item));
    if (error) refuse(`${quote(item.name)} waits for ${quote(id)}, and ${error.message}.`);
  }
}
