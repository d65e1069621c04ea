// The initial states of a training step. Port of `get_batch` in nca_lab/tasks/growth.py.

import {
  FULL_STROKE_GRID_SIDE,
  HARD_EXAMPLE_LOSS_RATIO,
  REFINEMENT_ROLLOUT_FRACTION,
} from "../../generated/nca-training.js";
import { applyDamage, createHalfPlaneMask, eraseStrokes, sampleDiscMask, sampleStrokes } from "./damage.js";
import { getSeedSampleCount, isRefinementStep } from "./recipe.js";

/** @import { Random } from "./random.js" */
/** @import { SamplePool } from "./pool.js" */
/** @import { Recipe, TrainingConfig } from "./types.js" */

/**
 * Samples the batch of `step`. Its order is: damaged samples, undamaged samples, seeds.
 * @param {TrainingConfig} config @param {SamplePool} pool @param {number} step @param {Random} rng
 */
export function sampleBatch({ recipe, shape, seedState, target }, pool, step, rng) {
  const isRefinement = isRefinementStep(recipe, step);
  // Fractional counts are rounded stochastically.
  let seedCount = Math.floor(getSeedSampleCount(recipe, step) + rng.random());
  let damagedCount = Math.floor(recipe.damagedSampleCount + rng.random());
  if (isRefinement) seedCount = damagedCount = 0;
  const rolloutScale = isRefinement ? REFINEMENT_ROLLOUT_FRACTION : 1;
  const stepCount = Math.ceil(rng.integers(recipe.rollout[0], recipe.rollout[1] + 1) * rolloutScale);
  const keys = Array.from({ length: recipe.batchSize }, () => rng.integers(0, 2 ** 32));
  const indices = pool.sortIndices(rng.choice(pool.size, recipe.batchSize));

  const firstSeedIndex = recipe.batchSize - seedCount;
  damagedCount = Math.min(damagedCount, firstSeedIndex);
  let firstStrokeIndex = damagedCount;
  for (let i = 0; i < damagedCount; i++)
    if (rng.random() < recipe.strokeDamageProbability) firstStrokeIndex--;

  // The worst sample may replace a stroke, instead of being reset.
  const isHard =
    firstStrokeIndex < damagedCount && seedCount > 0 && isHardExample(pool.getLosses(indices), target);
  if (isHard) indices.splice(damagedCount - 1, 0, ...indices.splice(-1));
  const states = pool.read(indices);
  const strokeScale = Math.min(1, Math.max(shape.height, shape.width) / FULL_STROKE_GRID_SIDE);
  for (let index = 0; index < damagedCount; index++) {
    if (index < firstStrokeIndex) {
      applyDamage(states[index], shape, sampleDamageMask(recipe, rng));
    } else {
      const strokes = sampleStrokes(rng, strokeScale);
      if (!isHard || index < damagedCount - 1) eraseStrokes(states[index], shape, target, strokes);
    }
  }
  // A sample with no live cell has a zero gradient, so it is replaced by the seed.
  const samples = states.map((state, index) => ({
    state: index < firstSeedIndex && getCoverage(state, shape.channels) ? state : seedState.slice(),
    key: keys[index],
    stepCount,
    allowOffset: index >= firstStrokeIndex && index < damagedCount,
    huberDelta: isRefinement ? 0 : recipe.huberDelta,
  }));
  return { indices, samples, isRefinement };
}

/**
 * Returns whether the worst sample has not healed, but is not beyond repair either.
 * @param {number[]} sortedLosses @param {Float32Array} target
 */
function isHardExample(sortedLosses, target) {
  const worstLoss = sortedLosses[sortedLosses.length - 1];
  return worstLoss > HARD_EXAMPLE_LOSS_RATIO * sortedLosses[0] && worstLoss < getEmptyLoss(target);
}

/** Returns the loss of an empty grid. @param {Float32Array} target */
export function getEmptyLoss(target) {
  return target.reduce((sum, value) => sum + value * value, 0) / target.length;
}

/** @param {Recipe} recipe @param {Random} rng */
function sampleDamageMask(recipe, rng) {
  if (rng.random() < recipe.halfPlaneDamageProbability) {
    return createHalfPlaneMask(rng.uniform(0, 2 * Math.PI), rng.uniform(-0.1, 0.1));
  }
  return sampleDiscMask(rng, recipe.damage);
}

/**
 * Returns the fraction of cells whose alpha is above the threshold, or 0 if an alpha is NaN.
 * @param {Float32Array} state @param {number} channelCount
 */
export function getCoverage(state, channelCount) {
  let cellCount = 0;
  for (let offset = NCA.ALPHA; offset < state.length; offset += channelCount) {
    if (Number.isNaN(state[offset])) return 0;
    if (state[offset] > NCA.ALIVE_THRESHOLD) cellCount++;
  }
  return (cellCount * channelCount) / state.length;
}
