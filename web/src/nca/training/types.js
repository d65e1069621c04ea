// Types that the training modules share.

/** @typedef {typeof import("../../generated/nca-training.js").RECIPE} Recipe */
/** @typedef {{height: number, width: number, channels: number}} GridShape */
/** @typedef {{w1: Float32Array, b1: Float32Array, w2: Float32Array, b2: Float32Array}} Weights */
/** @typedef {{weights: Weights, state: Float32Array, key: number, stepCount: number, allowOffset: boolean, huberDelta: number}} Sample */
/** @typedef {{state: Float32Array, loss: number, layer1: Float32Array, layer2: Float32Array}} SampleResult */
/** @typedef {{loss: number, weights: Weights, grownState: Float32Array}} StepReport `grownState` is the last sample's. */
/**
 * @typedef {object} TrainingConfig
 * @property {GridShape} shape
 * @property {number} hiddenSize
 * @property {Float32Array} target [row][column][4], premultiplied and bridged
 * @property {Float32Array} seedState
 * @property {Recipe} recipe
 * @property {Weights} weights the initial weights
 * @property {number} randomSeed
 */

export {};
