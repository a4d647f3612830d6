import { attempt } from '../runtime/base/error.ts';

const key = 'seamline reloads';
/** The new page may be published a little after the hosts have switched. */
const delaysMs = [0, 5000, 30_000];

/** Reloads a page that the hosts have turned away, and gives up if it keeps coming back the same. */
export const pageReloads = {
  /** A tab with no storage cannot count its reloads, and so makes none. */
  reload(): void {
    attempt(() => {
      const count = Number(sessionStorage.getItem(key));
      if (!(count < delaysMs.length)) return;
      sessionStorage.setItem(key, `${count + 1}`);
      // Every player is turned away at the same moment.
      setTimeout(() => location.reload(), delaysMs[count] + 1000 * Math.random());
    });
  },
  forget(): void {
    attempt(() => sessionStorage.removeItem(key));
  },
};
