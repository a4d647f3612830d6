import { vi } from 'vitest';
import { Table } from '../../../runtime/durable/ledger.ts';
import { Entity } from '../../../runtime/entity/entity.ts';
import { ReplicaStore } from '../../../runtime/replication/replica-store.ts';
import { makeLocation } from '../../../runtime/schema/location.ts';
import { Handovers } from '../../../runtime/simulation/handovers.ts';
import { Inbox } from '../../../runtime/simulation/inbox.ts';
import { LandWatch } from '../../../runtime/simulation/land-watch.ts';
import { Siblings } from '../../../runtime/simulation/siblings.ts';
import { Simulation } from '../../../runtime/simulation/simulation.ts';
import { Carriers } from '../../../runtime/systems/carriers/carriers.ts';
import { Obstacles } from '../../../runtime/systems/navigation/obstacles.ts';
import { Survey } from '../../../runtime/systems/navigation/survey.ts';
import { Terrain } from '../../../runtime/systems/physics/terrain.ts';
import { Tile } from '../../../runtime/systems/physics/tile.ts';
import { Additions } from '../../../runtime/systems/portals/additions.ts';
import { Admission } from '../../../runtime/systems/portals/admission.ts';
import { plant, plantWithin, testBugs, testSeeds } from '../plant.ts';
import { land } from './scenario.ts';

testSeeds(land, 6, { splits: 3, merges: 2, arrivals: 2, wallsSeen: 20, handovers: 30, denEntries: 1, drivenTicks: 20 });

const pretend = (prototype, getter, value) => () => void vi.spyOn(prototype, getter, 'get').mockReturnValue(value);

testBugs(land, [
  [
    'driving',
    'the journal leaves out a driver’s seat',
    () => plant(Entity.prototype, 'toRow', (toRow) => ({ ...toRow(), seat: undefined })),
    { firstSeed: 2 },
  ],
  [
    'portalsStored',
    'a removed portal leaves its exit standing',
    () => plant(Additions.prototype, 'tellOfExit', (tell, portal, far, stands) => stands && tell(portal, far, stands)),
    { firstSeed: 3 },
  ],
  [
    'wayOut',
    'the far face of a removed portal is shut',
    () =>
      plant(Admission.prototype, 'linkFor', (linkFor, entity, face) =>
        face.portal.added.isGone() ? { link: null, refusal: 'LinkNotOpen' } : linkFor(entity, face),
      ),
    { only: 'repeatStorms', firstSeed: 6 },
  ],
  [
    'unseen',
    'a location names the piece',
    () =>
      vi.spyOn(Carriers.prototype, 'locationOf').mockImplementation(function (this: Carriers, { position, rotation }) {
        const { scopeKey, name } = this['deps'].place;
        return makeLocation(scopeKey, name, position, rotation);
      }),
  ],
  ['merged', 'a frozen piece keeps its entities', pretend(Siblings.prototype, 'isLeaving', false), { firstSeed: 2 }],
  [
    'walls',
    'a wall in another container keeps its first length',
    () =>
      plant(ReplicaStore.prototype, 'reshape', (reshape, replica) => replica.state.length === 30 && reshape(replica)),
    { firstSeed: 2 },
  ],
  [
    'wallsStored',
    'the journal leaves out that a wall is open',
    () =>
      plant(Entity.prototype, 'toRow', (toRow) => {
        const row = toRow();
        return row.traits?.passable ? { ...row, traits: undefined } : row;
      }),
    { firstSeed: 2 },
  ],
  [
    'walking',
    'a handover leaves the walk behind',
    () => plant(Entity.prototype, 'toRecord', (toRecord) => ({ ...toRecord(), traits: undefined })),
    { firstSeed: 2 },
  ],
  [
    'paths',
    'a path is cut short through what is in the way',
    () => {
      plant(Survey.prototype, 'isClear', () => true);
      plant(Obstacles.prototype, 'stops', () => false);
    },
    { firstSeed: 2 },
  ],
  [
    'populatedOnce',
    'a container forgets that it was populated',
    () =>
      plantWithin([Simulation.prototype, 'start'], [Table.prototype, 'get'], (get, key) =>
        key === 'populated' ? undefined : get(key),
      ),
    { only: 'crashes' },
  ],
  ['madeForPlayers', 'a cell is populated for a look', pretend(LandWatch.prototype, 'mayPopulate', true)],
  [
    'frozen',
    'a container runs when something arrives in it',
    () =>
      vi.spyOn(Simulation.prototype, 'attend').mockImplementation(function (this: Simulation) {
        const { land: watch, place, entities } = this['parts'];
        if (place.cell?.row === 1 && entities.byId.size > 0) watch.resume();
      }),
  ],
  [
    'grounded',
    'bodies are not given the ground ahead',
    () => plantWithin([Tile.prototype, 'ground'], [Terrain.prototype, 'plotAt'], (plotAt) => plotAt([0, 0, 0], 1)),
  ],
  ['deserted', 'frozen land never unloads', pretend(Simulation.prototype, 'isDormant', false)],
  [
    'pokes',
    'frozen land drops its mail',
    () =>
      vi.spyOn(Inbox.prototype, 'deliver').mockImplementation(function (this: Inbox, message) {
        if (!this['deps'].land.isFrozen) this.accept(message);
      }),
  ],
  [
    'razed',
    'a removed container keeps its wolves',
    () =>
      plant(Handovers.prototype, 'settle', (settle, entity) => (!entity.player && !entity.isMoving) || settle(entity)),
  ],
]);
