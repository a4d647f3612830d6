/** The subjects of scripting. The NATS bus puts `seamline.<mesh>.` before each. */
export const adminSubjects = {
  /** Between hosts. */
  endpoint: (hostId: string): string => `admin.${hostId}`,
  /** These two are public, and docs/scripting.md describes them. */
  ask: 'script.ask',
  event: (type: string): string => `script.event.${type}`,
} as const;
