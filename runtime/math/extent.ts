import type { Box } from './box.ts';
import type { Vec3 } from './vector.ts';

/**
 * A box as six numbers, for tests that a crowd makes over and over. V8 reads every vector slowly in code that has
 * once been given a frozen one, as all that takes a `Box` has.
 */
export class Extent {
  west = Infinity;
  east = -Infinity;
  bottom = Infinity;
  top = -Infinity;
  south = Infinity;
  north = -Infinity;

  static of({ center, size }: Box): Extent {
    const extent = new Extent();
    for (const way of [-0.5, 0.5])
      extent.include(center[0] + way * size[0], center[1] + way * size[1], center[2] + way * size[2], 0);
    return extent;
  }

  get box(): Box {
    const { west, east, bottom, top, south, north } = this;
    const center: Vec3 = [(west + east) / 2, (bottom + top) / 2, (south + north) / 2];
    return { center, size: [east - west, top - bottom, north - south] };
  }

  /** Grows to hold the cube that reaches `margin` from the point. */
  include(x: number, y: number, z: number, margin: number): void {
    this.west = Math.min(this.west, x - margin);
    this.east = Math.max(this.east, x + margin);
    this.bottom = Math.min(this.bottom, y - margin);
    this.top = Math.max(this.top, y + margin);
    this.south = Math.min(this.south, z - margin);
    this.north = Math.max(this.north, z + margin);
  }

  /** Whether the point is within `margin` of it on every axis. With a negative margin, it must be that far inside. */
  holds(x: number, y: number, z: number, margin: number): boolean {
    return (
      x >= this.west - margin &&
      x <= this.east + margin &&
      z >= this.south - margin &&
      z <= this.north + margin &&
      y >= this.bottom - margin &&
      y <= this.top + margin
    );
  }
}
