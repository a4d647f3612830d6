import { messageOf, type Problem } from '../../runtime/base/error.ts';
import { decode } from '../../transport/admin/encoding.ts';
import { adminSubjects } from '../../transport/admin/subjects.ts';
import type { Bus } from '../../transport/bus/bus.ts';

/** Hears the events of one type that any script has asked for. Gives the function that stops that. */
export const hearEvents = (
  bus: Bus,
  type: string,
  hear: (event: unknown) => void,
  report: (problem: Problem) => void,
): (() => void) =>
  bus.subscribe(adminSubjects.event(type), (bytes) => {
    try {
      hear(decode(bytes));
    } catch (cause) {
      // Neither stray bytes on the subject nor a listener's bug may end the host's process.
      const message = `A ${type} event could not be handled: ${messageOf(cause)}`;
      report({ level: 'error', address: 'mesh', message, cause });
    }
  });
