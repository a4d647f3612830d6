import { connectOn } from '../../client/connect.ts';
import { dialRaw } from '../gateway/raw-socket.ts';
import { Cpus } from '../support/cpus.ts';
import { meshOf } from '../support/mesh.ts';
import { hello } from '../support/raw-client.ts';
import { millGame, millWorld } from './mills.ts';

/** Set `mesh.costOf` to load it. Unless `isTimed`, costs are measured but take no time. */
export async function millsOf({ fields = 2, settings, costOf = () => 0, isTimed = true, ...options }: any = {}) {
  const cpus = new Cpus();
  const world = millWorld(fields, settings);
  let mesh;
  const spend = isTimed ? cpus.spend : (ms) => mesh?.virtual.clock.spend(ms);
  const game = millGame(world, (field) => (mesh?.costOf ?? costOf)(field), spend);
  mesh = await meshOf(game, { wrap: isTimed ? cpus.wrap : undefined, ...options });

  /** Starts a login, and does not wait for it. */
  function visit(identity, { url = '*', ...rest }: any = {}) {
    const visitor: any = { identity, positions: [], lines: [] };
    const platform = mesh.virtual.platform({
      dialled: (line, host) => visitor.lines.push(Object.assign(line, { host })),
    });
    const onQueue = (position) => visitor.positions.push(position);
    connectOn(platform, world, { url, token: mesh.virtual.tokenFor(identity), predict: false, onQueue, ...rest }).then(
      (client) => Object.assign(visitor, { client, at: mesh.now() }),
      (error) => (visitor.error = error),
    );
    return visitor;
  }

  /** Says hello on a raw socket, and gives the gateway's notices. */
  const greet = (fields) => dialRaw(mesh, hello(fields)).notices;

  const leading = () => mesh.virtual.serving.map(({ node }) => node.work.coordinator.leading).find(Boolean);
  return Object.assign(mesh, { visit, greet, leading });
}
