/** How deep the band reaches on each side of a face, in metres. */
export const bandDepth = 2;
/** How far past a face an entity must end to cross, and how far short of it to cross back, in metres. */
export const crossDepth = 0.05;
/** How long a closing link waits for its band to empty. */
export const closeTimeoutSeconds = 5;
/** How near to a face an entity is asked for its companions, in metres. */
export const approachDistance = 8;
/** A face's origin is rounded to this, in metres, so that every process agrees on it. */
export const originResolution = 0.001;
