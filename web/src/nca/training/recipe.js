// A recipe's schedules. Port of nca_lab/training/recipe.py; the values are in generated/nca-training.js.

import { WARMUP_STEPS } from "../../generated/nca-training.js";

/** @import { Recipe } from "./types.js" */

/** @param {Recipe} recipe @param {number} step */
export function getLearningRate(recipe, step) {
  const warmup = Math.min(1, step / WARMUP_STEPS);
  const remaining = Math.min(1, (1 - step / recipe.steps) / recipe.lrDecayFraction);
  return recipe.rate * warmup * (0.005 + 0.995 * remaining ** 1.5);
}

/** @param {Recipe} recipe @param {number} step */
export function getSeedSampleCount({ steps, batchSize, seedSampleCount, seedAnnealFraction }, step) {
  const progress = seedAnnealFraction ? Math.min(1, step / steps / seedAnnealFraction) : 1;
  return seedSampleCount + (batchSize - seedSampleCount) * (1 - progress);
}

/** @param {Recipe} recipe @param {number} step */
export function getGradientNormExponent({ steps, gradientNormExponent: [start, end] }, step) {
  return start + ((end - start) * step) / steps;
}

/** @param {Recipe} recipe @param {number} step */
export function isRefinementStep({ steps, refinementFraction }, step) {
  return step % 2 === 1 && step > steps * (1 - refinementFraction);
}
