// The loss of one sample, and its gradient by backpropagation through time.

import { createRolloutWorker } from "../engine/worker.js";
import { findTrainingOffset, shiftGrid } from "./alignment.js";

/** @import { Sample, SampleResult, TrainingConfig } from "./types.js" */

const RGBA_COUNT = 4;

/**
 * Returns a function that runs one sample forward and backward, in a WebAssembly instance of its own.
 * @param {TrainingConfig} config @returns {Promise<(sample: Sample) => SampleResult>}
 */
export async function createSampleEvaluator({ shape, hiddenSize, recipe, target }) {
  const worker = await createRolloutWorker(shape, hiddenSize, recipe.rollout[1]);
  const outputGradient = new Float32Array(shape.height * shape.width * shape.channels);

  /**
   * Returns the mean squared error, and writes the errors, clipped at `maxError`, to `outputGradient`.
   * @param {Float32Array} state @param {number} maxError
   */
  function computeLoss(state, maxError) {
    let sum = 0;
    for (let cell = 0; cell < target.length / RGBA_COUNT; cell++) {
      for (let channel = 0, offset = cell * shape.channels; channel < RGBA_COUNT; channel++, offset++) {
        const error = state[offset] - target[cell * RGBA_COUNT + channel];
        outputGradient[offset] = Math.max(-maxError, Math.min(error, maxError));
        sum += error ** 2;
      }
    }
    return sum / target.length;
  }

  return ({ weights, state, key, stepCount, allowOffset, huberDelta }) => {
    worker.load(state, key, recipe.fireRate);
    worker.forward(weights, stepCount, state);
    const { rows, columns } = allowOffset
      ? findTrainingOffset(state, target, shape)
      : { rows: 0, columns: 0 };
    const alignedState = shiftGrid(state, shape, -rows, -columns);
    const loss = computeLoss(alignedState, huberDelta || Infinity);
    // The gradient omits the loss's constant factor, because `aggregateGradients` normalizes it.
    return { state: alignedState, loss, ...worker.backward(shiftGrid(outputGradient, shape, rows, columns)) };
  };
}
