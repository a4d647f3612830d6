import type { About } from '../../actors/admin/protocol.ts';
import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { checkFields } from '../../runtime/base/value.ts';
import type { Contract } from '../../runtime/schema/contract.ts';
import type { World } from '../../runtime/schema/define-world.ts';
import type { WorldModel } from '../../runtime/schema/model.ts';
import type { RemoteLine } from '../../transport/admin/line.ts';
import type { NatsOptions } from '../../transport/nats/connect.ts';
import { natsOptionsFrom } from '../host/options.ts';
import { findLocalMesh } from './local-meshes.ts';
import { type Scripting, scriptingOn } from './scripting.ts';

/** At most one way in. With none, it is the mesh that `seamline dev` is running on this machine. */
export interface MeshOptions {
  readonly nats?: string | NatsOptions;
  /** A host's admin port. */
  readonly admin?: { readonly url: string; readonly token: string };
  /** The game's folder, to choose between several that are running on this machine. */
  readonly game?: string;
}

export interface Mesh<W extends Contract> extends Scripting<W> {
  /** Ends the subscriptions and the connection. The mesh runs on. */
  close(): Promise<void>;
}

export async function openLine(options: MeshOptions): Promise<RemoteLine> {
  const ways = ['nats', 'admin', 'game'] as const;
  checkFields(options, 'The options object', ways);
  const given = ways.filter((way) => options[way] !== undefined);
  if (given.length > 1) throw new SeamlineError('BadOption', `Give one way to the mesh, not ${given.join(' and ')}.`);
  if (options.nats !== undefined) {
    const { openNatsLine } = await import('../../transport/nats/script-line.ts');
    return openNatsLine(natsOptionsFrom(options.nats));
  }
  const { openHttpLine } = await import('../../transport/admin/http-line.ts');
  const { url, token } = options.admin ?? findLocalMesh(options.game);
  return openHttpLine(url, token);
}

/** Scripts a running mesh. The world gives the types of its messages, and none of the game's code runs here. */
export async function connectMesh<W extends Contract>(world: World<W>, options: MeshOptions = {}): Promise<Mesh<W>> {
  const kinds = (world as { '~model'?: Partial<WorldModel> } | undefined)?.['~model']?.kinds;
  if (!kinds) {
    const message = "connectMesh's first argument must be a world: what defineWorld returns, or a game's .world.";
    throw new SeamlineError('BadOption', message);
  }
  const line = await openLine(options);
  try {
    const running = Object.keys(((await line.ask('mesh', 'sys.about')) as About).kinds);
    const missing = [...kinds.keys()].filter((kind) => !running.includes(kind));
    if (missing.length > 0)
      throw new SeamlineError('Incompatible', `This mesh runs another world: it lacks the kinds ${quote(missing)}.`);
  } catch (error) {
    await line.close();
    throw error;
  }
  const { scripting, unsubscribeAll } = scriptingOn<W>(line);
  return {
    ...scripting,
    close() {
      unsubscribeAll();
      return line.close();
    },
  };
}
