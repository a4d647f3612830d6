import { withMoreChoices } from '../../actors/admin/admin-endpoint.ts';
import { mergeProblems, type ProblemLog } from '../../actors/admin/problem-log.ts';
import type { Problems } from '../../actors/admin/protocol.ts';
import { type Problem, SeamlineError } from '../../runtime/base/error.ts';
import { askThrough, unanswered } from '../../transport/admin/line.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { type Figures, Metrics } from '../admin/metrics.ts';
import type { AdminTarget } from '../admin/server.ts';
import { hearEvents } from '../host/hear-events.ts';
import type { Child } from './child.ts';
import type { Fleet } from './fleet.ts';

/** A scrape leaves out a host that takes longer. */
const scrapeMs = 2000;

function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(unanswered()), ms);
    // A host that ends may have passed the request on, as may one that is slow.
    void work.then(resolve, () => reject(unanswered())).finally(() => clearTimeout(timer));
  });
}

interface Setup {
  readonly name: string;
  readonly bus: Bus;
  readonly report: (problem: Problem) => void;
  /** The supervisor's own, such as the death of a host. */
  readonly problems: ProblemLog;
}

/** One admin side for all the hosts of a fleet. */
export function administerFleet(fleet: Fleet<Child>, { name, bus, report, problems }: Setup): AdminTarget {
  const own = new Metrics();
  own.countDeaths(() => fleet.deaths);
  const joined = (): Child[] => [...fleet.members].filter(({ joinedAt }) => joinedAt !== undefined);
  const askHost = askThrough(async (request, timeoutMs) => {
    const hosts = joined();
    const host =
      hosts.find(({ pulse }) => pulse.unreadiness === undefined) ??
      hosts.find(({ pulse }) => pulse.state === 'Serving') ??
      hosts[0];
    if (!host) throw new SeamlineError('Stopped', 'No host is serving.');
    return within(timeoutMs, host.channels.bulk.call<Uint8Array>('ask', undefined, request));
  });
  return {
    line: {
      async ask(to, message, payload, options) {
        if (to === 'mesh' && message === 'sys.restart') return { hosts: await fleet.restart() };
        if (to === 'mesh' && message === 'sys.clearProblems') problems.clear();
        const value = await askHost(to, message, payload, options).catch((error: unknown) => {
          throw withMoreChoices(error, to === 'mesh' ? ['sys.restart'] : []);
        });
        if (to !== 'mesh' || message !== 'sys.problems') return value;
        const { problems: ofHosts, silent } = value as Problems;
        return { problems: mergeProblems([...ofHosts, ...problems.list(name)]), silent };
      },
      listen: async (type, hear) => hearEvents(bus, type, hear, report),
    },
    unreadiness: () => [...fleet.members].map(({ pulse }) => pulse.unreadiness),
    async metrics() {
      const scrapes = joined().map((host) =>
        within(scrapeMs, host.channels.bulk.call<Figures>('figures')).then(
          (figures) => [[host.name, figures] as const],
          () => [],
        ),
      );
      // The supervisor has no ticks or commits to tell of.
      const figures = (await own.figures([])).filter((metric) => !/^seamline_(?!host_deaths)/.test(metric.name));
      return Metrics.renderAll([[name, figures], ...(await Promise.all(scrapes)).flat()]);
    },
  };
}
