import { failure, type Outcome, quote, SeamlineError, valueOf } from '../../runtime/base/error.ts';
import { checkFields, checkList, seal } from '../../runtime/base/value.ts';
import type { QueryRequest, QueryResult } from '../../runtime/schema/search.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import { searchLimits } from '../../transport/sql/sink.ts';
import type { HostContextOptions } from './host-context.ts';

/** What the mirror can be asked. With no query, it is to be rebuilt. */
export interface SearchAsk {
  readonly type: 'ask';
  readonly from: string;
  readonly id: number;
  readonly query?: Required<QueryRequest>;
}

export type SearchAnswer = { readonly id: number; readonly outcome?: Outcome; readonly waiting?: string };

interface Context extends Pick<HostContextOptions, 'game' | 'clock'> {
  readonly id: string;
  readonly publish: (subject: string, message: unknown) => void;
  readonly listen: <T>(subject: string, receive: (message: T) => void) => () => void;
}

const resendMs = 500;
const defaultTimeoutMs = 30_000;

function checkQuery(payload: unknown): Required<QueryRequest> {
  const { sql, params = [] } = checkFields(payload, 'A query', ['sql', 'params']);
  if (typeof sql !== 'string' || sql.trim() === '' || sql.length > searchLimits.sqlLength || sql.includes('\0')) {
    const wanted = `SQL of 1 to ${searchLimits.sqlLength} characters`;
    throw new SeamlineError('BadValue', `A query must be ${wanted}, but it is ${quote(sql)}.`);
  }
  checkList(params, "A query's parameters", searchLimits.parameters).forEach((value, index) => {
    if (![value].flat().every((item) => item === null || ['string', 'number', 'boolean'].includes(typeof item))) {
      const wanted = 'text, a number, a boolean, null or a list of those';
      throw new SeamlineError('BadValue', `The parameter $${index + 1} must be ${wanted}, but it is ${quote(value)}.`);
    }
  });
  return { sql, params: seal(params, "A query's parameters") as [] };
}

/** Asks the mirror, wherever it is. An ask is sent until it is answered, so it outlasts a change of coordinator. */
export class SearchClient {
  readonly #pending = new Map<number, (answer: SearchAnswer) => void>();
  #stopListening: (() => void) | undefined;
  #count = 0;

  constructor(private readonly context: Context) {}

  async query(payload: unknown, timeoutMs = defaultTimeoutMs): Promise<QueryResult> {
    return (await this.#ask(checkQuery(payload), timeoutMs)) as QueryResult;
  }

  /** Resolves once the rebuild has begun. */
  async rebuild(timeoutMs: number): Promise<void> {
    await this.#ask(undefined, timeoutMs);
  }

  stop(): void {
    this.#stopListening?.();
    const outcome = failure(new SeamlineError('Stopped', 'The host stopped before the answer came.'));
    for (const [id, hear] of this.#pending) hear({ id, outcome });
  }

  async #ask(query: SearchAsk['query'], timeoutMs: number): Promise<unknown> {
    const { game, clock, publish, listen, id: from } = this.context;
    if (![...game.world.kinds.values()].some(({ search }) => search))
      throw new SeamlineError('NotFound', 'No kind can be searched. Add search: true to its defineEntity.');
    if (this.#pending.size >= searchLimits.queries)
      throw new SeamlineError('LimitReached', `${searchLimits.queries} queries are unanswered.`);
    this.#stopListening ??= listen<SearchAnswer>(subjects.searchAnswers(from), (answer) =>
      this.#pending.get(answer.id)?.(answer),
    );
    const id = ++this.#count;
    const send = (): void => publish(subjects.search, { type: 'ask', from, id, query } satisfies SearchAsk);
    const stopSending = every(clock, resendMs, send);
    let why = 'no coordinator answered';
    let timer: unknown;
    const outcome = await new Promise<Outcome>((resolve) => {
      const giveUp = (): void =>
        resolve(failure(new SeamlineError('Timeout', `The search took over ${timeoutMs / 1000} s: ${why}.`)));
      timer = clock.setTimeout(giveUp, timeoutMs);
      this.#pending.set(id, ({ outcome, waiting = why }) => (outcome ? resolve(outcome) : (why = waiting)));
      send();
    });
    stopSending();
    clock.clearTimeout(timer);
    this.#pending.delete(id);
    return valueOf(outcome);
  }
}
