import { defineEntity, defineWorld, edit, SeamlineError } from 'seamline';
import { z } from 'zod';

const playerId = z.templateLiteral(['player:', z.string()]);

const player = defineEntity({
  state: z.object({
    list: z.array(z.object({ name: z.string(), count: z.int() })).default([]),
    map: z.record(z.string(), z.string()).default({}),
  }),
  ownerState: z.object({ gold: z.int().default(10), diary: z.array(z.string()).default([]) }),
  commands: { buy: { payload: z.int(), reply: z.int() }, act: z.string() },
  messages: { note: z.string() },
});

const guild = defineEntity({
  keyed: true,
  state: z.object({ members: z.array(playerId).default([]), births: z.int().default(0) }),
  messages: { enrol: { payload: playerId, reply: z.int() }, disband: {} },
});

const world = defineWorld({
  entities: { player, guild },
  pawn: 'player',
  containers: [
    { id: 'hall', center: [0, 0, 0], size: [20, 20, 20] },
    { id: 'far', center: [5000, 0, 0], size: [20, 20, 20] },
  ],
  reconnectSeconds: 5,
  events: { horn: z.string() },
  tasks: { save: { payload: z.int(), reply: z.string() } },
});

export const note = (self, line) => edit(self.ownerState, 'diary', (diary: any) => diary.push(line));

/** A small game whose command `act` runs the handler of that name in `acts`. */
export const guildhall = ({ acts = {}, save = async () => 'saved', hooks = {}, ...rules }: any = {}) =>
  world.implement({
    firstJoin: (identity) => ({ container: identity === 'hermit' ? 'far' : 'hall' }),
    tasks: { save },
    entities: {
      player: {
        commands: {
          buy(self, price) {
            self.ownerState.gold -= price;
            if (self.ownerState.gold < 0) throw new SeamlineError('Refused', 'Too dear.');
            return self.ownerState.gold;
          },
          act: (self, name) => acts[name](self),
        },
        messages: { note },
        ...hooks,
      },
      guild: {
        spawned(self) {
          self.state.births++;
        },
        messages: {
          enrol(self, member) {
            edit(self.state, 'members', (members) => members.push(member));
            return self.state.members.length;
          },
          disband: (self) => self.despawn(),
        },
      },
    },
    ...rules,
  });
