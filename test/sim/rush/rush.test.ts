import { LoginQueue } from '../../../actors/gateway/login-queue.ts';
import { Capacity } from '../../../runtime/placement/capacity.ts';
import { FailureDetector } from '../../../runtime/placement/failure-detector.ts';
import { Inbox } from '../../../runtime/simulation/inbox.ts';
import { Journal } from '../../../transport/store/journal.ts';
import { plant, testBugs, testSeeds } from '../plant.ts';
import { rush } from './scenario.ts';

testSeeds(rush, 3, { positions: 5, loginsWhileFull: 3 });

const calm = { only: 'repeatStorms', convergeSeconds: 50 };

testBugs(rush, [
  [
    'neverQueued',
    'a gateway takes every login for a new one',
    () => plant(Journal.prototype, 'read', async () => new Map()),
    calm,
  ],
  [
    'queueOrder',
    'the latest login goes first',
    () =>
      plant(LoginQueue.prototype, 'enter', (enter, login, hello) =>
        enter({ ...login, began: 4e12 - login.began }, hello),
      ),
    calm,
  ],
  [
    'recovered',
    'a mesh that is full stays so',
    () =>
      plant(Capacity.prototype, 'review', (review, hosts, now) =>
        review(
          hosts.map((host) => ({ ...host, usage: { ...host.usage, load: 1 } })),
          now,
        ),
      ),
    calm,
  ],
  [
    'counted',
    'a command is applied twice',
    () =>
      plant(Inbox.prototype, 'call', (call, entity, ...rest) => {
        if (entity.player?.identity === 'ann') call(entity, ...rest);
        return call(entity, ...rest);
      }),
    calm,
  ],
  [
    'noFailover',
    'an overloaded host is taken for dead',
    () =>
      plant(FailureDetector.prototype, 'isDead', function (this: FailureDetector, isDead, id) {
        const beat = this.beatOf(id);
        const isOverloaded = beat !== undefined && !beat.leading && beat.usage.load > 0.9;
        return (isOverloaded && id !== this['self']) || isDead(id);
      }),
    calm,
  ],
]);
