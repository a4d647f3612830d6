import { announceLocalMesh } from '../api/admin/local-meshes.ts';
import type { AdminAccess } from '../api/host.ts';
import { explain } from './explain.ts';

/** Lets `seamline status` find this process until it exits. A read-only home folder is no reason not to run. */
export function announce(access: AdminAccess, game: string, store: string, warn: (text: string) => void): void {
  try {
    process.once('exit', announceLocalMesh({ ...access, game, store }));
  } catch (error) {
    warn(
      `seamline status and send will not find this mesh by themselves: ${explain(error)}. Set SEAMLINE_RUN_DIR to a folder that can be written.`,
    );
  }
}
