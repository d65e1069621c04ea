// The offset of a figure from its target. Port of nca_lab/alignment.py, with a direct search in place of the FFT.

import { MARGIN_FRACTION, MAX_TRAINING_OFFSET } from "../../generated/nca-training.js";

/** @import { GridShape } from "./types.js" */
/** @typedef {{rows: number, columns: number}} Offset */

const RGBA_COUNT = 4;

/**
 * Returns the best offset of `state` from `target`, within the margin.
 * @param {Float32Array} state @param {Float32Array} target @param {GridShape} shape @returns {Offset}
 */
export function findTrainingOffset(state, target, { height, width, channels }) {
  // Two copies along each axis, so that a cyclic shift is one addition to an index.
  const rowPitch = 2 * width * RGBA_COUNT;
  const tiledRgba = new Float32Array(2 * height * rowPitch);
  /** @type {number[]} */
  const targetIndices = [];
  /** @type {number[]} */
  const targetValues = [];
  for (let cell = 0; cell < height * width; cell++) {
    for (let channel = 0; channel < RGBA_COUNT; channel++) {
      const index = Math.floor(cell / width) * rowPitch + (cell % width) * RGBA_COUNT + channel;
      const value = state[cell * channels + channel];
      if (value && Number.isFinite(value))
        tiledRgba[index] = tiledRgba[index + rowPitch / 2] = Math.max(-2, Math.min(value, 2));
      if (!target[cell * RGBA_COUNT + channel]) continue;
      targetIndices.push(index);
      targetValues.push(target[cell * RGBA_COUNT + channel]);
    }
  }
  tiledRgba.copyWithin(height * rowPitch, 0);

  let best = { rows: 0, columns: 0, correlation: -Infinity };
  const shifts = listShifts(Math.min(MAX_TRAINING_OFFSET, Math.floor(MARGIN_FRACTION * Math.min(height, width))));
  for (const rows of shifts) {
    for (const columns of shifts) {
      const shift = ((rows + height) % height) * rowPitch + ((columns + width) % width) * RGBA_COUNT;
      let correlation = 0;
      for (let i = 0; i < targetIndices.length; i++)
        correlation += targetValues[i] * tiledRgba[targetIndices[i] + shift];
      if (correlation > best.correlation) best = { rows, columns, correlation };
    }
  }
  return best;
}

/**
 * Returns `grid` rolled by `rows` and `columns`.
 * @param {Float32Array} grid @param {GridShape} shape @param {number} rows @param {number} columns
 */
export function shiftGrid(grid, { height, width, channels }, rows, columns) {
  if (!rows && !columns) return grid;
  const shifted = new Float32Array(grid.length);
  for (let cell = 0; cell < height * width; cell++) {
    const row = (Math.floor(cell / width) + rows + height) % height;
    const destination = row * width + ((cell + columns + width) % width);
    shifted.set(grid.subarray(cell * channels, (cell + 1) * channels), destination * channels);
  }
  return shifted;
}

/** Returns 0, -1, 1, -2, and so on. @param {number} maxOffset */
function listShifts(maxOffset) {
  const length = 2 * maxOffset + 1;
  return Array.from({ length }, (_, count) => (count % 2 ? -(count + 1) / 2 : count / 2));
}
