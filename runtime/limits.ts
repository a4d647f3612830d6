/** The bounds on what a game, a script or a client can make a host hold. docs/reference.md says what happens at each. */
export const limits = {
  /** One state section, or one payload. */
  valueBytes: 256 * 1024,
  valueDepth: 32,
  /** A container id, scope key, party, identity or entity key. */
  nameLength: 512,
  coordinateMetres: 1e9,
  speedMetresPerSecond: 1e6,
  containers: 200_000,
  entitiesPerContainer: 65_536,
  /** Timers and waiting messages of one entity, online or offline. */
  pendingPerEntity: 10_000,
  /** A `spawned` hook that spawns, whose hook spawns, and so on. */
  spawnDepth: 64,
  effectsPerHandler: 100_000,
  companions: 64,
  outboxLetters: 100_000,
  deadLetters: 1000,
  tasksPerContainer: 10_000,
  /** Remembered asks of one entity or actor. */
  answers: 10_000,
  answerSeconds: 600,
  commandsInFlight: 64,
  queuedInputs: 64,
  linksPerPortal: 4096,
  membersPerLink: 256,
  windowsPerClient: 4,
  /** In one scope or template, and the numbers in one mesh or row of heights. */
  geometryPieces: 100_000,
  geometryNumbers: 3_000_000,
  /** The range or radius of a ray, a sweep or an overlap. */
  queryMetres: 500,
  carrierDepth: 8,
  riders: 256,
} as const;
