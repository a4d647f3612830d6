import {
  BackSide,
  BufferGeometry,
  Color,
  CylinderGeometry,
  DirectionalLight,
  Group,
  HemisphereLight,
  MathUtils,
  Mesh,
  MeshBasicMaterial,
  Points,
  PointsMaterial,
  SphereGeometry,
  Vector3,
} from 'three';
import { sunset } from '../../terrain.ts';
import { grain, join, lump, part, type Shape, times } from './shapes.ts';
import type { Stage } from './stage.ts';

const domeMetres = 400;
const shadowMetres = 48;

const palette = (...hexes: string[]): Color[] => hexes.map((hex) => new Color(hex));
/** At night, at dusk and by day. */
const colours = {
  zenith: palette('#070d26', '#4a5aa8', '#3f8fe6'),
  horizon: palette('#1f2f5c', '#ffb98a', '#d3ebf7'),
  hills: palette('#121c40', '#8a76a3', '#86b1d6'),
  cloud: palette('#28345e', '#ffd0bd', '#ffffff'),
  light: palette('#5f79c9', '#ffa35e', '#fff1d6'),
  ambient: palette('#4f64ad', '#c9aec4', '#dcecff'),
};

/** A backdrop whose colour goes from one at the horizon to another at `topMetres`. */
function backdrop(geometry: Shape, topMetres: number): Mesh & { grade(low: Color, high: Color): void } {
  const mesh = new Mesh(
    part(geometry, 'white'),
    new MeshBasicMaterial({ vertexColors: true, side: BackSide, fog: false }),
  );
  const { position, color } = mesh.geometry.attributes;
  const mixed = new Color();
  // Drawn after the land, so that no pixel is shaded twice.
  mesh.renderOrder = 1;
  return Object.assign(mesh, {
    grade(low: Color, high: Color) {
      for (let index = 0; index < position.count; index++) {
        mixed.lerpColors(low, high, MathUtils.clamp(position.getY(index) / topMetres, 0, 1) ** 0.7);
        color.setXYZ(index, mixed.r, mixed.g, mixed.b);
      }
      color.needsUpdate = true;
    },
  });
}

function ridge(metres: number, height: number): Shape {
  const ring = new CylinderGeometry(metres, metres, 2, 56, 1, true);
  const { position } = ring.attributes;
  for (let index = 0; index < 57; index++) position.setY(index, height * (0.35 + 0.65 * grain(index % 56, metres)));
  return ring;
}

const around = (index: number, metres: number, lowest: number, highest: number): Vector3 =>
  new Vector3().setFromSphericalCoords(
    metres,
    Math.PI / 2 - MathUtils.lerp(lowest, highest, grain(index, 3)),
    index * 2.4,
  );

/** The dome, far hills, clouds, sun, moon and stars, which go with the camera, and the light that they give. */
export class Sky extends Group {
  readonly #dome = backdrop(new SphereGeometry(domeMetres, 12, 16), 170);
  readonly #hills = backdrop(ridge(330, 42), 42);
  readonly #orb = new Mesh(new SphereGeometry(15, 14, 8), new MeshBasicMaterial({ fog: false }));
  readonly #clouds = new Mesh(
    join(
      times(16, (index) => {
        const { x, y, z } = around(index, 340, 0.14, 0.45);
        return times(3, (puff) =>
          lump('white', [26 - 5 * puff, 6 + 2 * puff, 22 - 5 * puff], [x + 14 * puff, y + 2 * puff, z - 9 * puff]),
        );
      }),
    ),
    new MeshBasicMaterial({ fog: false }),
  );
  readonly #stars = new Points(
    new BufferGeometry().setFromPoints(times(500, (index) => around(index, 370, 0.1, 1.4))),
    new PointsMaterial({ size: 2, sizeAttenuation: false, transparent: true, fog: false }),
  );
  readonly #light = new DirectionalLight();
  readonly #ambient = new HemisphereLight('white', '#77806a');

  constructor(private readonly stage: Stage) {
    super();
    const { shadow } = this.#light;
    this.#light.castShadow = true;
    shadow.mapSize.setScalar(2048);
    Object.assign(shadow.camera, {
      left: -shadowMetres,
      right: shadowMetres,
      top: shadowMetres,
      bottom: -shadowMetres,
      far: 240,
    });
    this.add(this.#dome, this.#hills, this.#orb, this.#clouds, this.#stars);
    stage.add(this, this.#light, this.#light.target, this.#ambient);
  }

  /** `time` is the time of day. Shadows are cast around `focus`. */
  show(time: number, eye: Vector3, focus: Vector3): void {
    const isDay = time <= sunset;
    const arc = Math.PI * (isDay ? time / sunset : (time - sunset) / (1 - sunset));
    const risen = MathUtils.smoothstep(Math.sin(arc), 0, isDay ? 0.36 : 0.5);
    const now = ([night, dusk, day]: Color[]): Color => dusk.clone().lerp(isDay ? day : night, risen);
    const horizon = now(colours.horizon);
    const darkness = isDay ? 0 : risen;

    this.position.copy(eye);
    this.stage.fog.color.copy(horizon);
    this.stage.lantern.intensity = 22 * darkness;
    this.#dome.grade(horizon, now(colours.zenith));
    this.#hills.grade(horizon, now(colours.hills));
    this.#clouds.material.color.copy(now(colours.cloud));
    this.#clouds.rotation.y = 2 * Math.PI * time;
    this.#stars.material.opacity = darkness;
    this.#orb.position.set(Math.cos(arc), 0.8 * Math.sin(arc), isDay ? -0.5 : 0.9).setLength(365);
    this.#orb.material.color.set(isDay ? '#fff6cf' : '#dfe7ff');
    this.#ambient.color.copy(now(colours.ambient));
    this.#ambient.intensity = 1.55;
    this.#light.color.copy(now(colours.light));
    // It fades out where the moon takes over from the sun, and never shines from so low that shadows cover the land.
    this.#light.intensity = (isDay ? 2.2 : 1.2) * MathUtils.smoothstep(Math.sin(arc), 0, 0.12);
    this.#light.target.position.copy(focus).round();
    this.#light.position
      .copy(this.#orb.position)
      .setY(this.#orb.position.y + 150)
      .setLength(120)
      .add(this.#light.target.position);
  }
}
