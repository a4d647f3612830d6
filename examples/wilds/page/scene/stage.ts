import { type Color, Fog, InstancedMesh, type Material, type Matrix4, PointLight, Scene } from 'three';
import { glowingModels, litModels, type ModelName } from './models.ts';
import { glowing, lit, type Shape } from './shapes.ts';

/** Of each model. Any more are not drawn. */
const maxInstances = 2048;

/** One scope's scene. Its figures are put afresh for each frame, as instances, so what leaves the view needs no removal. */
export class Stage extends Scene {
  override fog = new Fog('black');
  /** The player carries it. */
  readonly lantern = new PointLight('#ffb866', 0, 26, 1.2);
  readonly #batches = new Map<string, InstancedMesh>();

  constructor() {
    super();
    this.add(this.lantern);
    for (const [name, shape] of Object.entries(litModels)) this.#addBatch(name, shape, lit);
    for (const [name, shape] of Object.entries(glowingModels)) this.#addBatch(name, shape, glowing);
  }

  clearFigures(): void {
    for (const batch of this.#batches.values()) [batch.count, batch.visible] = [0, false];
  }

  put(model: ModelName, pose: Matrix4, colour: Color): void {
    const batch = this.#batches.get(model)!;
    if (batch.count === maxInstances) return;
    batch.setMatrixAt(batch.count, pose);
    batch.setColorAt(batch.count++, colour);
    batch.visible = true;
    for (const attribute of [batch.instanceMatrix, batch.instanceColor!]) {
      attribute.updateRanges = [{ start: 0, count: batch.count * attribute.itemSize }];
      attribute.needsUpdate = true;
    }
  }

  #addBatch(name: string, shape: Shape, material: Material): void {
    const batch = new InstancedMesh(shape, material, maxInstances);
    batch.frustumCulled = false;
    batch.castShadow = material === lit;
    this.#batches.set(name, batch);
    this.add(batch);
  }
}
