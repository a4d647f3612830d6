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
  /** The latest instances to be discarded that are known to have been. */
  discardsRemembered: 262_144,
  /** New containers that are loaded together to be populated, when a world first starts. */
  populatedAtOnce: 64,
  /** A cell of endless land, along x and along z. */
  minCellMetres: 16,
  maxCellMetres: 2048,
  /** How many cells away a player may see, or keep land running. */
  cellsInRadius: 16,
  /** A piece of a split container, along x and along z. */
  minPieceMetres: 8,
  piecesPerContainer: 64,
  /** From one container or piece to its siblings. */
  pieceHandoversPerTick: 256,
  entitiesPerContainer: 65_536,
  /** Timers and waiting messages of one entity, online or offline. */
  pendingPerEntity: 10_000,
  /** In queues, a character counts as 1 byte, a number as 4, and each item as 64 more. */
  pendingBytesPerEntity: 4 * 1024 * 1024,
  pendingBytesPerContainer: 64 * 1024 * 1024,
  /** What an entity or a receiver may have waiting even when its container's limit is reached. */
  reservedBytes: 2048,
  /** Timers and messages that each entity runs in a tick, before it takes turns with others at `workPerTick`. */
  handlersPerEntity: 4,
  /** A handler counts 1, and so does each of its effects and each 1,024 bytes of those. A spawn or an envelope counts 5. */
  workPerTick: 10_000,
  /** Chains of messages that keep doubling are a storm once this many of them wait. It has a budget of its own. */
  stormMessages: 8000,
  stormWorkPerTick: 2000,
  /** With this many messages waiting in a container, a storm's come back. */
  stormBacklog: 20_000,
  /** A `spawned` hook that spawns, whose hook spawns, and so on. */
  spawnDepth: 64,
  effectsPerHandler: 100_000,
  effectBytesPerHandler: 32 * 1024 * 1024,
  /** One container's events and announcements. */
  eventBytesPerTick: 8 * 1024 * 1024,
  /** How long a handler may wait: longer than a failover and a NATS election together. */
  waitSeconds: 20,
  loansPerHandler: 256,
  /** Handlers that queue for one entity's state. Any more ask again a little later. */
  waitersPerLoan: 1024,
  companions: 64,
  /** Entities that one pawn watches. */
  watches: 256,
  /** Undelivered mail for one receiver, and then for all. */
  outboxLetters: 100_000,
  outboxBytes: 32 * 1024 * 1024,
  outboxBytesInAll: 256 * 1024 * 1024,
  deadLetters: 1000,
  deadLetterBytes: 8 * 1024 * 1024,
  tasksPerContainer: 10_000,
  taskBytesPerContainer: 32 * 1024 * 1024,
  /** Remembered asks of one entity or actor. */
  answers: 10_000,
  answerBytes: 16 * 1024 * 1024,
  answerSeconds: 600,
  /** Asks to erase a player, in that time. */
  erasures: 100_000,
  /** What `authenticate` says of one login. */
  claimsBytes: 8192,
  /** How long a teleport into an instance waits for it to start, and for the player's client to load it. */
  teleportSeconds: 60,
  /** At one gateway. */
  queuedLogins: 10_000,
  commandsInFlight: 64,
  queuedInputs: 64,
  /** Those that are added at run time, and the far faces that such portals have in one container outside instances. */
  portalsPerContainer: 256,
  exitsPerContainer: 1024,
  /** The nearest that a client is told of. */
  portalsPerClient: 256,
  linksPerPortal: 4096,
  membersPerLink: 256,
  windowsPerClient: 4,
  /** In one scope or template, and the numbers in one mesh or row of heights. */
  geometryPieces: 100_000,
  geometryNumbers: 3_000_000,
  /** What one process may have loaded into Rapier, whose whole memory is 4 GiB. */
  loadedGeometryBytes: 2 * 1024 * 1024 * 1024,
  /** The range or radius of a ray, a sweep or an overlap. */
  queryMetres: 500,
  /** How far `walkTo` reaches: along the ground, and up or down. */
  walkMetres: 500,
  walkClimbMetres: 200,
  walkMetresPerSecond: 100,
  /** A walker's width, and its height. */
  walkerMetres: 16,
  /** How far a path may go outside the rectangle that its ends span. */
  detourMetres: 128,
  /** What a host spends on searches and tiles in a tick, or a fifth of the tick if that is less. */
  pathMsPerTick: 10,
  pathTilesPerHost: 16_384,
  carrierDepth: 8,
  riders: 256,
} as const;
