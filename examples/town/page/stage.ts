import {
  Color,
  DirectionalLight,
  Fog,
  HemisphereLight,
  InstancedMesh,
  Mesh,
  MeshBasicMaterial,
  MeshLambertMaterial,
  Scene,
} from 'three';
import { type Area, groundY } from '../layout.ts';
import type { Figure } from './figures.ts';
import { models } from './models.ts';
import { scenery } from './scenery.ts';
import { merge } from './shapes.ts';

/** Of each model. Any more are not drawn. */
const maxFigures = 2048;

const solid = new MeshLambertMaterial({ vertexColors: true, flatShading: true });
const shade = new MeshBasicMaterial({ color: 'black', transparent: true, opacity: 0.16, depthWrite: false });

/** One area's scene, in its own scope's frame. */
export class Stage extends Scene {
  readonly sky: Color;
  readonly #crowds = new Map<string, InstancedMesh>();

  constructor(area: Area) {
    super();
    this.sky = new Color(scenery[area].sky);
    this.fog = new Fog(this.sky, 45, 170);
    const still = merge(scenery[area].build()).translate(0, groundY, 0);
    const sun = new DirectionalLight('#fff3dd', 1.5);
    sun.position.set(2, 4, -3);
    this.add(sun, new HemisphereLight('#ffffff', '#b8b0c8', 2), new Mesh(still, solid));
    for (const [name, shape] of Object.entries(models)) {
      const crowd = new InstancedMesh(shape, name === 'shadow' ? shade : solid, maxFigures);
      // The first colour makes the buffer that the shader is built for.
      crowd.setColorAt(0, this.sky);
      crowd.frustumCulled = false;
      this.#crowds.set(name, crowd);
      this.add(crowd);
    }
  }

  show(figures: readonly Figure[]): void {
    for (const crowd of this.#crowds.values()) {
      crowd.count = 0;
      crowd.instanceMatrix.needsUpdate = true;
      crowd.instanceColor!.needsUpdate = true;
    }
    for (const { model, pose, colour } of figures) {
      const crowd = this.#crowds.get(model)!;
      if (crowd.count === maxFigures) continue;
      crowd.setMatrixAt(crowd.count, pose);
      crowd.setColorAt(crowd.count++, colour);
    }
  }
}
