// Damage as masks of the cells that are kept. Port of nca_lab/damage.py.

import { STROKES } from "../../generated/nca-training.js";

/** @import { Random } from "./random.js" */
/** @import { GridShape, Recipe } from "./types.js" */
/** @typedef {(x: number, y: number) => boolean} Mask True if the cell is kept. Both axes run from -1 to 1. */
/** @typedef {{position: number, angle: number, halfLength: number, radius: number}} Stroke Lengths are in cells. */

/** @param {Random} rng @param {Recipe["damage"]} config @returns {Mask} */
export function sampleDiscMask(rng, { minRadius, maxRadius, maxCenterOffset }) {
  const centerX = rng.uniform(-maxCenterOffset, maxCenterOffset);
  const centerY = rng.uniform(-maxCenterOffset, maxCenterOffset);
  const radius = rng.uniform(minRadius, maxRadius);
  return (x, y) => (x - centerX) ** 2 + (y - centerY) ** 2 >= radius ** 2;
}

/** @param {number} angle @param {number} offset @returns {Mask} */
export function createHalfPlaneMask(angle, offset) {
  return (x, y) => x * Math.cos(angle) + y * Math.sin(angle) <= offset;
}

/** Samples one drag across the grid, or a scribble. @param {Random} rng @param {number} scale @returns {Stroke[]} */
export function sampleStrokes(rng, scale) {
  const isDrag = rng.random() < STROKES.dragProbability;
  const [minRadius, maxRadius] = isDrag ? STROKES.dragRadiusRange : STROKES.radiusRange;
  const length = isDrag ? 1 : rng.integers(STROKES.countRange[0], STROKES.countRange[1] + 1);
  return Array.from({ length }, () => ({
    position: rng.random(),
    angle: rng.uniform(0, Math.PI),
    halfLength: isDrag ? Infinity : scale * STROKES.halfLength,
    radius: scale * rng.uniform(minRadius, maxRadius),
  }));
}

/**
 * Zeroes the cells under `strokes`, which lie on the target's figure. It stops before too few of those are left.
 * @param {Float32Array} state @param {GridShape} shape @param {Float32Array} target @param {Stroke[]} strokes
 */
export function eraseStrokes(state, { height, width, channels }, target, strokes) {
  const getAlpha = (/** @type {number} */ cell) => target[4 * cell + NCA.ALPHA];
  const allCells = [...Array(height * width).keys()];
  const maxAlpha = Math.max(...allCells.map(getAlpha));
  const figureCells = allCells.filter((cell) => getAlpha(cell) >= maxAlpha / 2);
  let survivingCells = figureCells;
  for (const [index, { position, angle, halfLength, radius }] of strokes.entries()) {
    const origin = figureCells[Math.floor(position * figureCells.length)];
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const isKept = (/** @type {number} */ cell) => {
      const dy = Math.floor(cell / width) - Math.floor(origin / width);
      const dx = (cell % width) - (origin % width);
      const pastEnd = Math.max(Math.abs(dx * cos + dy * sin) - halfLength, 0);
      return pastEnd ** 2 + (dy * cos - dx * sin) ** 2 > radius ** 2;
    };
    survivingCells = survivingCells.filter(isKept);
    if (index && survivingCells.length < STROKES.minSurvivingFraction * figureCells.length) break;
    for (const cell of allCells) if (!isKept(cell)) state.fill(0, cell * channels, (cell + 1) * channels);
  }
}

/** Zeroes every channel of the cells that `mask` excludes. @param {Float32Array} state @param {GridShape} shape @param {Mask} mask */
export function applyDamage(state, { height, width, channels }, mask) {
  for (let row = 0, offset = 0; row < height; row++) {
    for (let column = 0; column < width; column++, offset += channels) {
      const isKept = mask((2 * column) / (width - 1) - 1, (2 * row) / (height - 1) - 1);
      if (!isKept) state.fill(0, offset, offset + channels);
    }
  }
}
