import { vi } from 'vitest';
import { RunTime } from '../../../actors/coordinator/run-time.ts';
import { PatchWork } from '../../../actors/host/patch-work.ts';
import { Records } from '../../../actors/scope/records.ts';
import { Tail } from '../../../actors/search/tail.ts';
import { StoreMonitor } from '../../../actors/shared/store-monitor.ts';
import { Ledger } from '../../../runtime/durable/ledger.ts';
import { Lender } from '../../../runtime/messaging/lender.ts';
import { ReliableChannel } from '../../../runtime/messaging/reliable-channel.ts';
import { Router } from '../../../runtime/messaging/router.ts';
import { Arcs } from '../../../runtime/replication/arcs.ts';
import { Erasure } from '../../../runtime/session/erasure.ts';
import { Lifecycle } from '../../../runtime/simulation/lifecycle.ts';
import { StoredFit } from '../../../runtime/simulation/stored-fit.ts';
import { plant, testBugs, testSeeds } from '../plant.ts';
import { years } from './scenario.ts';
import { SearchTables } from './search.ts';

testSeeds(years, 3, {
  arcTicks: 100,
  patches: 1,
  discards: 3,
  erasures: 2,
  handovers: 30,
  searchRows: 60,
  searchDeletions: 3,
});

testBugs(years, [
  [
    'coins',
    'a payee never gets what it was paid',
    () =>
      plant(Lender.prototype, 'open', (open, mail) =>
        open(mail.type === 'return' ? { ...mail, lent: undefined } : mail),
      ),
    { only: 'moves' },
  ],
  [
    'arcs',
    'an entity that turns is never found off its arc',
    () => plant(Arcs.prototype, 'holds', (holds, ...args) => holds(...args) || true),
    { only: 'moves' },
  ],
  [
    'misfitServed',
    'nothing that is stored is tried',
    () => plant(StoredFit.prototype, 'check', () => {}),
    { only: 'moves', firstSeed: 4 },
  ],
  [
    'tripsKept',
    'a migrated count is wrong',
    () =>
      plant(Lifecycle.prototype, 'admit', (admit, record, transit) =>
        admit(record.version === 2 ? { ...record, serverState: { paces: 29 } } : record, transit),
      ),
    { only: 'moves' },
  ],
  [
    'sideBySide',
    'hosts take every release for their own',
    () =>
      vi.spyOn(PatchWork.prototype, 'start').mockImplementation(function (this: any) {
        this.context.releases.own = { ...this.context.releases.own, id: 'same' };
      }),
    { only: 'moves' },
  ],
  [
    'erased',
    'old entries keep an erased pawn',
    () => plant(Ledger.prototype, 'noteResidue', () => {}),
    { only: 'crashes', convergeSeconds: 20 },
  ],
  [
    'guestKept',
    'guests expire by the clock',
    () =>
      vi.spyOn(RunTime.prototype, 'advance').mockImplementation(function (this: any) {
        if (this.clock.now() - this.now > 86_400_000) this.flags.set('runTime', this.clock.now());
      }),
    { only: 'moves', lasting: 'clockSetAhead' },
  ],
  [
    'sessionsForgotten',
    'a session is removed with no farewell',
    () =>
      plant(Erasure.prototype, 'advance', (advance, place) => {
        vi.spyOn(ReliableChannel.prototype, 'isParted', 'get').mockReturnValue(true);
        vi.spyOn(ReliableChannel.prototype, 'part').mockReturnValue();
        return advance(place);
      }),
    { only: 'crashes' },
  ],
  [
    'forgotten',
    'the journals of a discarded instance are left',
    () => plant(Records.prototype, 'remove', async () => {}),
    { only: 'crashes', convergeSeconds: 30 },
  ],
  [
    'petMail',
    'a home leaves its entities to nobody',
    () => plant(Router.prototype, 'hear', (hear, mail, from) => mail.type === 'adopt' || hear(mail, from)),
    { only: 'crashes', convergeSeconds: 30 },
  ],
  [
    'searchCommitted',
    'a row shows a change that no journal has',
    () =>
      plant(SearchTables.prototype, 'write', (write, owner, batch) =>
        write(owner, {
          ...batch,
          rows: batch.rows.map((row) => ({ ...row, json: row.json.replace('"changes":', '"changes":9') })),
        }),
      ),
  ],
  [
    'searchEqual',
    'a session’s changes are not told',
    () =>
      plant(StoreMonitor.prototype, 'open', (open, name, onRetry) => {
        const journal = open(name, onRetry);
        if (name.startsWith('s')) journal.options.observer = undefined;
        return journal;
      }),
    { only: 'moves' },
  ],
  [
    'searchOrder',
    'an entity that has moved on is taken for gone',
    () => plant(Tail.prototype, 'knows', () => false),
    { only: 'crashes' },
  ],
]);
