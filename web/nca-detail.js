// The decoder, from cells to pixels: the JavaScript port of nca_lab/detail/. It needs nca.js, and uses no DOM,
// so that `nca verify` can run this file in Node. Python decodes every cell; a `View` decodes those that changed.
"use strict";

/** @typedef {{shape: number[], step: number, data: string}} StoredMatrix */
/**
 * @typedef {object} DetailEntry A model's `detail`; see nca_lab/detail/decoder.py.
 * @property {number} format
 * @property {number} scale pixels along a cell
 * @property {StoredMatrix[]} layers
 * @property {StoredMatrix} keys
 * @property {StoredMatrix} codes
 * @property {StoredMatrix} basis
 * @property {StoredMatrix} [palette]
 */
/** @typedef {{rows: number, columns: number, values: Float32Array}} DetailMatrix */
/** @typedef {{pixels: Float32Array, bytes: Uint8ClampedArray}} DetailPatch */
/** @typedef {InstanceType<typeof NCADetail.Decoder>} DetailDecoder */
/** @typedef {InstanceType<typeof NCADetail.View>} DetailView */

const NCADetail = (() => {
  // decoder.py, drawing.py and palette.py document these constants.
  const FORMAT = 1;
  const SCALES = [2, 4, 8, 16];
  const BLOCK_SIDE = 4;
  const STORAGE_OFFSET = 128;
  const MAX_MATRIX_SIZE = 2 ** 26;
  const MAX_LAYERS = 8;
  const MAX_UNITS = 1024;
  const MAX_PALETTE_SIZE = 32;
  const SOFTENING = 0.002;
  const UNKNOWN_DISTANCE = 16;
  const MIN_PROBABILITY = 0.03;
  const [DIFFERENCE_LOW, DIFFERENCE_HIGH] = [0.05, 0.1];
  const [CONFIDENCE_LOW, CONFIDENCE_HIGH] = [0.5, 0.7];
  const [SOLID_LOW, SOLID_HIGH] = [0.2, 0.6];
  const [OUTLINE_LOW, OUTLINE_HIGH] = [0.46, 0.54];
  const BLUR_HIGH = 0.25;
  const GAP_HIGH = 0.03;

  // A cell's features are its RGBA, and the weights with which it is drawn as a blur and as a gap.
  const [ALPHA, BLUR, GAP] = [3, 4, 5];
  const FEATURE_COUNT = 6;
  const SCORE_CUTOFF = 16; // a score this far below the best has 1e-7 of its probability
  const CHANGE_THRESHOLD = 0.02; // a cell whose channels all changed by less is not classified again
  const [EMPTY, BLENDED] = [-1, -2]; // the content of a cell's square, when it is not one patch
  const CELLS_PER_CLOCK_CHECK = 16;

  /** 0 up to `low` and for NaN, 1 from `high`, and linear between. @param {number} value @param {number} low @param {number} high */
  function linearStep(value, low, high) {
    return value >= high ? 1 : value > low ? (value - low) / (high - low) : 0;
  }

  /** Decompress base64 zlib data into exactly `size` bytes. @param {string} text @param {number} size */
  async function inflateBytes(text, size) {
    const bytes = new Uint8Array(size);
    let length = 0;
    try {
      const binary = atob(text);
      const packed = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
      const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        bytes.set(chunk.value, length); // throws past `size`
        length += chunk.value.length;
      }
    } catch {
      length = 0;
    }
    if (length !== size) throw new Error("a matrix of its decoder is corrupt or truncated");
    return bytes;
  }

  /** @param {StoredMatrix} stored @returns {Promise<DetailMatrix>} */
  async function readMatrix(stored) {
    const rows = stored?.shape?.[0];
    const columns = stored?.shape?.[1];
    const step = stored?.step;
    const count = rows * columns;
    const isShapeValid =
      [rows, columns].every((n) => Number.isInteger(n) && n > 0) && count <= MAX_MATRIX_SIZE;
    if (!(isShapeValid && step > 0 && step < 1e6)) {
      throw new Error("a matrix of its decoder has an invalid shape or step");
    }
    const bytes = await inflateBytes(stored.data, 2 * count);
    const values = new Float32Array(count);
    for (let i = 0; i < count; i++)
      values[i] = ((((bytes[count + i] << 24) >> 16) | bytes[i]) - STORAGE_OFFSET) * step;
    return { rows, columns, values };
  }

  /** @param {DetailEntry} entry @param {number} inputCount the length of a perception vector */
  async function readDecoder(entry, inputCount) {
    if (entry.format > FORMAT) throw new Error("its detail comes from a later release of nca-lab");
    const { scale, layers: stored } = entry;
    const hasLayers = Array.isArray(stored) && stored.length > 0 && stored.length <= MAX_LAYERS;
    if (entry.format !== FORMAT || !SCALES.includes(scale) || !hasLayers) {
      throw new Error("its decoder has an invalid scale or layer count");
    }
    const matrices = [entry.keys, entry.codes, entry.basis, ...stored];
    const [keys, codes, basis, ...layers] = await Promise.all(matrices.map(readMatrix));
    const palette = entry.palette ? await readMatrix(entry.palette) : undefined;
    const blockSide = Math.min(scale, BLOCK_SIDE);
    const widths = [inputCount, ...layers.map(({ rows }) => rows)];
    const shapesMatch =
      layers.every(({ rows, columns }, i) => columns === widths[i] + 1 && rows <= MAX_UNITS) &&
      keys.columns === widths.at(-1) &&
      keys.rows * scale ** 2 * 4 <= MAX_MATRIX_SIZE &&
      codes.rows === basis.rows &&
      codes.columns === keys.rows * (scale / blockSide) ** 2 &&
      basis.columns === blockSide * blockSide * 4 &&
      (!palette || (palette.rows <= MAX_PALETTE_SIZE && palette.columns === 3));
    if (!shapesMatch) throw new Error("the matrix shapes of its decoder do not match");
    return new Decoder(scale, layers, keys, codes, basis, palette);
  }

  /** @type {WeakMap<DetailEntry, Promise<Decoder>>} */
  const decoderCache = new WeakMap();

  /**
   * A model's decoder, if it has one. Rejects, with the reason, if the decoder is invalid.
   * @param {NCAModel} model
   */
  async function loadDecoder(model) {
    const { detail } = model;
    if (!detail) return undefined;
    if (typeof detail !== "object") throw new Error("its decoder is corrupt");
    if (!decoderCache.has(detail)) {
      decoderCache.set(detail, readDecoder(detail, NCA.readRule(model).kernels.length * model.channels));
    }
    return decoderCache.get(detail);
  }

  /**
   * Write one premultiplied pixel as bytes with straight alpha.
   * @param {Uint8ClampedArray} bytes @param {number} offset
   * @param {number} red @param {number} green @param {number} blue @param {number} alpha
   */
  function writePixel(bytes, offset, red, green, blue, alpha) {
    const factor = 255 / Math.max(alpha, 1 / 255);
    bytes[offset] = red * factor;
    bytes[offset + 1] = green * factor;
    bytes[offset + 2] = blue * factor;
    bytes[offset + 3] = 255 * alpha;
  }

  class Decoder {
    #layers;
    #scoreLayer;
    #codes;
    #basis;
    #palette;
    /** @type {(DetailPatch | undefined)[]} */
    #patches;

    /**
     * @param {number} scale @param {DetailMatrix[]} layers
     * @param {DetailMatrix} keys @param {DetailMatrix} codes @param {DetailMatrix} basis
     * @param {DetailMatrix} [palette]
     */
    constructor(scale, layers, keys, codes, basis, palette) {
      this.scale = scale;
      this.#layers = layers.map(({ columns, values }) => {
        const isBias = (/** @type {number} */ i) => i % columns === columns - 1;
        return new NCA.DenseLayer(
          values.filter((_, i) => !isBias(i)),
          values.filter((_, i) => isBias(i)),
        );
      });
      const scoreBias = new Float64Array(keys.rows); // minus each key's squared norm
      keys.values.forEach((value, i) => (scoreBias[Math.floor(i / keys.columns)] -= value * value));
      this.#scoreLayer = new NCA.DenseLayer(
        keys.values.map((value) => 2 * value),
        scoreBias,
      );
      this.#codes = codes;
      this.#basis = basis;
      this.#palette = palette?.values;
      this.#patches = Array.from({ length: keys.rows });
    }

    /** @param {Float64Array} perception */
    computeEmbedding(perception) {
      const last = this.#layers.length - 1;
      let values = perception;
      for (let i = 0; i < last; i++) {
        values = this.#layers[i].apply(values);
        for (let unit = 0; unit < values.length; unit++)
          values[unit] = (values[unit] + Math.abs(values[unit])) / 2;
      }
      return this.#layers[last].apply(values);
    }

    /** A cell's most probable patch, and the confidence in it, from 0 to 1. @param {Float64Array} perception */
    classifyCell(perception) {
      const embedding = this.computeEmbedding(perception);
      const scores = this.#scoreLayer.apply(embedding);
      const patchCount = this.#patches.length;
      let unknownScore = -UNKNOWN_DISTANCE;
      for (let i = 0; i < embedding.length; i++) unknownScore += embedding[i] * embedding[i];
      let patch = 0;
      for (let key = 1; key < patchCount; key++) if (scores[key] > scores[patch]) patch = key;
      const bestScore = scores[patch];
      let total = Math.exp(unknownScore - bestScore);
      for (let key = 0; key < patchCount; key++)
        if (scores[key] > bestScore - SCORE_CUTOFF) total += Math.exp(scores[key] - bestScore);
      if (!(1 / total > MIN_PROBABILITY)) return { patch, confidence: 0 };
      let support = 1 / total;
      const minScore = bestScore + Math.log(MIN_PROBABILITY * total);
      for (let key = 0; key < patchCount && support < CONFIDENCE_HIGH; key++) {
        if (scores[key] <= minScore || key === patch) continue;
        const similarity = 1 - linearStep(this.#getDifference(patch, key), DIFFERENCE_LOW, DIFFERENCE_HIGH);
        support += (Math.exp(scores[key] - bestScore) / total) * similarity;
      }
      return { patch, confidence: linearStep(support, CONFIDENCE_LOW, CONFIDENCE_HIGH) };
    }

    /**
     * Replace the premultiplied colour at `offset` with a mean of the palette's nearest colours.
     * @param {Float64Array} rgba @param {number} offset
     */
    applyPalette(rgba, offset) {
      const palette = this.#palette;
      if (!palette) return;
      const alpha = rgba[offset + ALPHA];
      const colour = [0, 1, 2].map((c) => Math.min(rgba[offset + c], alpha) / Math.max(alpha, 1 / 255));
      const sums = [0, 0, 0];
      let totalWeight = 0;
      for (let start = 0; start < palette.length; start += ALPHA) {
        let distance = SOFTENING;
        for (let c = 0; c < ALPHA; c++) distance += (colour[c] - palette[start + c]) ** 2;
        const weight = 1 / (distance * distance * distance * distance); // WEIGHT_EXPONENT, without the slow pow
        for (let c = 0; c < ALPHA; c++) sums[c] += weight * palette[start + c];
        totalWeight += weight;
      }
      for (let c = 0; c < ALPHA; c++) rgba[offset + c] = (alpha * sums[c]) / totalWeight;
    }

    /** The RMS difference of two patches, capped at `DIFFERENCE_HIGH`. @param {number} indexA @param {number} indexB */
    #getDifference(indexA, indexB) {
      const a = this.getPatch(indexA).pixels;
      const b = this.getPatch(indexB).pixels;
      const maxSum = DIFFERENCE_HIGH ** 2 * a.length;
      let sum = 0;
      for (let i = 0; i < a.length && sum < maxSum; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
      return Math.min(Math.sqrt(sum / a.length), DIFFERENCE_HIGH);
    }

    /** A patch is decompressed on first use. @param {number} index */
    getPatch(index) {
      return (this.#patches[index] ??= this.#decompressPatch(index));
    }

    /** @param {number} index @returns {DetailPatch} */
    #decompressPatch(index) {
      const { scale } = this;
      const codes = this.#codes;
      const basis = this.#basis;
      const side = Math.min(scale, BLOCK_SIDE);
      const blocksPerRow = scale / side;
      const pixels = new Float32Array(scale * scale * 4);
      const sums = new Float64Array(basis.columns);
      for (let block = 0; block < blocksPerRow ** 2; block++) {
        sums.fill(0);
        for (let component = 0; component < codes.rows; component++) {
          const code = codes.values[component * codes.columns + index * blocksPerRow ** 2 + block];
          if (code === 0) continue;
          for (let i = 0; i < sums.length; i++) sums[i] += code * basis.values[component * sums.length + i];
        }
        const corner = 4 * side * (Math.floor(block / blocksPerRow) * scale + (block % blocksPerRow));
        for (let y = 0, i = 0; y < side; y++) {
          for (let x = 0; x < 4 * side; x++) pixels[corner + 4 * y * scale + x] = linearStep(sums[i++], 0, 1);
        }
      }
      const bytes = new Uint8ClampedArray(pixels.length);
      for (let i = 0; i < pixels.length; i += 4) {
        for (let c = 0; c < ALPHA; c++) pixels[i + c] = Math.min(pixels[i + c], pixels[i + ALPHA]);
        writePixel(bytes, i, pixels[i], pixels[i + 1], pixels[i + 2], pixels[i + ALPHA]);
      }
      return { pixels, bytes };
    }
  }

  /** A set of cells with pending work. */
  class CellQueue {
    size = 0;
    #cursor = 0;
    #isQueued;
    #automaton;

    /** @param {Automaton} automaton */
    constructor(automaton) {
      this.#automaton = automaton;
      this.#isQueued = new Uint8Array(automaton.width * automaton.height);
    }

    /** Add a cell and its eight neighbours. @param {number} cell */
    addNeighbourhood(cell) {
      const neighbours = this.#automaton.getNeighbours(cell);
      for (let i = 0; i < 9; i++) {
        if (neighbours[i] < 0) continue;
        this.size += 1 - this.#isQueued[neighbours[i]];
        this.#isQueued[neighbours[i]] = 1;
      }
    }

    /**
     * Process a few cells, and more until `deadline`. Returns whether the queue is empty.
     * @param {number} deadline @param {(cell: number) => void} processCell
     */
    drainUntil(deadline, processCell) {
      for (let count = 0; this.size > 0; this.#cursor = (this.#cursor + 1) % this.#isQueued.length) {
        if (!this.#isQueued[this.#cursor]) continue;
        if (++count % CELLS_PER_CLOCK_CHECK === 0 && performance.now() >= deadline) return false;
        this.#isQueued[this.#cursor] = 0;
        this.size--;
        processCell(this.#cursor);
      }
      return true;
    }
  }

  /**
   * The decoded image of an automaton. A frame is decoded from a snapshot of the state into a back buffer,
   * over as many calls of `update` as it needs, so `pixels` always holds one whole frame.
   */
  class View {
    /** Whether `pixels` may be older than the state at the last `update`, so that another call is needed. */
    isPending = false;
    #isDecoding = false;
    #decoder;
    #automaton;
    #snapshot;
    #backBuffer;
    #referenceState; // each cell's channels when it last changed by CHANGE_THRESHOLD
    #isAlive;
    #wasAlive;
    #features; // [row + 1][column + 1][FEATURE_COUNT], with a border of zeros
    #patchIndices;
    #uncertainties; // 1 - confidence
    #paintedContents; // a patch index, EMPTY or BLENDED for each cell's square
    #classifyQueue;
    #paintQueue;
    #splineWeights; // [scale][3], as in `upsample_features` of drawing.py
    #rowFeatures = new Float64Array(3 * FEATURE_COUNT);
    #dirtyBox = { left: 0, top: 0, right: 0, bottom: 0 }; // in cells

    /** @param {Decoder} decoder @param {Automaton} automaton */
    constructor(decoder, automaton) {
      const { scale } = decoder;
      const { width, height } = automaton;
      this.scale = scale;
      this.width = width * scale;
      this.height = height * scale;
      /** [row][column][RGBA], with straight alpha */
      this.pixels = new Uint8ClampedArray(this.width * this.height * 4);
      this.#backBuffer = new Uint8ClampedArray(this.pixels.length);
      this.#decoder = decoder;
      this.#automaton = automaton;
      this.#snapshot = new Float32Array(automaton.state.length);
      this.#referenceState = new Float32Array(automaton.state.length);
      this.#isAlive = new Uint8Array(width * height);
      this.#wasAlive = new Uint8Array(width * height);
      this.#features = new Float64Array((width + 2) * (height + 2) * FEATURE_COUNT);
      this.#patchIndices = new Int32Array(width * height);
      this.#uncertainties = new Float64Array(width * height);
      this.#paintedContents = new Int32Array(width * height).fill(EMPTY);
      this.#classifyQueue = new CellQueue(automaton);
      this.#paintQueue = new CellQueue(automaton);
      this.#splineWeights = new Float64Array(3 * scale).map((_, i) => {
        const t = (Math.floor(i / 3) + 0.5) / scale;
        return [(1 - t) ** 2 / 2, 0.5 + t * (1 - t), t ** 2 / 2][i % 3];
      });
    }

    /**
     * Decode for about `budgetMs` at most. If that completes a frame that differs from the previous one,
     * copy it to `pixels` and return the box of pixels that changed. With no budget, decode the current state.
     */
    update(budgetMs = Infinity) {
      const deadline = performance.now() + budgetMs;
      if (!this.#isDecoding) this.#dirtyBox = { left: this.width, top: this.height, right: 0, bottom: 0 };
      const isResumed = this.#isDecoding && budgetMs !== Infinity;
      if (!isResumed) this.#takeSnapshot();
      const isComplete =
        this.#classifyQueue.drainUntil(deadline, (cell) => this.#classifyCell(cell)) &&
        this.#paintQueue.drainUntil(deadline, (cell) => this.#paintCell(cell));
      this.#isDecoding = !isComplete;
      this.isPending = isResumed || !isComplete;
      return isComplete ? this.#presentFrame() : undefined;
    }

    /** Copy the dirty box from the back buffer to `pixels`, and return it in pixels. */
    #presentFrame() {
      if (this.#dirtyBox.right === 0) return undefined;
      const [left, top, right, bottom] = Object.values(this.#dirtyBox).map((cells) => cells * this.scale);
      for (let y = top; y < bottom; y++) {
        const start = 4 * (y * this.width + left);
        this.pixels.set(this.#backBuffer.subarray(start, start + 4 * (right - left)), start);
      }
      return { left, top, width: right - left, height: bottom - top };
    }

    /** @param {number} cell */
    #getFeatureOffset(cell) {
      const { width } = this.#automaton;
      return (cell + 2 * Math.floor(cell / width) + width + 3) * FEATURE_COUNT;
    }

    /** Copy the state, and queue the cells that were born, died or changed. */
    #takeSnapshot() {
      const { state, channels } = this.#automaton;
      const reference = this.#referenceState;
      const features = this.#features;
      const wasAlive = this.#wasAlive;
      const isAlive = this.#automaton.getAliveMask(this.#isAlive);
      this.#snapshot.set(state);
      for (let cell = 0, start = 0; cell < isAlive.length; cell++, start += channels) {
        if (!(isAlive[cell] || wasAlive[cell])) continue;
        const staysAlive = isAlive[cell] === wasAlive[cell];
        let c = 0;
        while (
          staysAlive &&
          c < channels &&
          Math.abs(state[start + c] - reference[start + c]) < CHANGE_THRESHOLD
        )
          c++;
        if (c === channels) continue;
        for (c = 0; c < channels; c++) reference[start + c] = state[start + c];
        const offset = this.#getFeatureOffset(cell);
        for (c = 0; c <= ALPHA; c++)
          features[offset + c] = isAlive[cell] * linearStep(state[start + c], 0, 1);
        this.#decoder.applyPalette(features, offset);
        wasAlive[cell] = isAlive[cell];
        this.#assignPatch(
          cell,
          this.#patchIndices[cell],
          staysAlive ? this.#uncertainties[cell] : isAlive[cell],
        );
        this.#classifyQueue.addNeighbourhood(cell);
      }
    }

    /** @param {number} cell */
    #classifyCell(cell) {
      if (!this.#isAlive[cell]) return;
      const { patch, confidence } = this.#decoder.classifyCell(
        this.#automaton.perceive(cell, this.#snapshot),
      );
      const isUnchanged =
        1 - confidence === this.#uncertainties[cell] && (!confidence || patch === this.#patchIndices[cell]);
      if (!isUnchanged) this.#assignPatch(cell, patch, 1 - confidence);
    }

    /** @param {number} cell @param {number} patch @param {number} uncertainty */
    #assignPatch(cell, patch, uncertainty) {
      const offset = this.#getFeatureOffset(cell);
      const solidity = linearStep(this.#features[offset + ALPHA], SOLID_LOW, SOLID_HIGH);
      this.#patchIndices[cell] = patch;
      this.#uncertainties[cell] = uncertainty;
      this.#features[offset + BLUR] = uncertainty * solidity;
      this.#features[offset + GAP] = uncertainty * (1 - solidity);
      this.#paintQueue.addNeighbourhood(cell);
    }

    /** Whether a cell or a neighbour has any uncertainty, so that its patch cannot be copied. @param {number} cell */
    #needsBlending(cell) {
      const features = this.#features;
      const stride = (this.#automaton.width + 2) * FEATURE_COUNT;
      for (let centre = this.#getFeatureOffset(cell) - stride, y = 0; y < 3; y++, centre += stride) {
        for (let offset = centre - FEATURE_COUNT; offset <= centre + FEATURE_COUNT; offset += FEATURE_COUNT) {
          if (features[offset + BLUR] > 0 || features[offset + GAP] > 0) return true;
        }
      }
      return false;
    }

    /** @param {number} cell */
    #paintCell(cell) {
      const content = !this.#isAlive[cell]
        ? EMPTY
        : this.#needsBlending(cell)
          ? BLENDED
          : this.#patchIndices[cell];
      if (content !== BLENDED && content === this.#paintedContents[cell]) return;
      this.#paintedContents[cell] = content;
      const { scale, width } = this;
      const pixels = this.#backBuffer;
      const column = cell % this.#automaton.width;
      const row = (cell - column) / this.#automaton.width;
      for (let y = 0; y < scale; y++) {
        const start = 4 * ((row * scale + y) * width + column * scale);
        if (content === BLENDED) this.#blendRow(cell, y, start);
        else if (content === EMPTY) pixels.fill(0, start, start + 4 * scale);
        else
          pixels.set(
            this.#decoder.getPatch(content).bytes.subarray(4 * y * scale, 4 * (y + 1) * scale),
            start,
          );
      }
      const box = this.#dirtyBox;
      box.left = Math.min(box.left, column);
      box.top = Math.min(box.top, row);
      box.right = Math.max(box.right, column + 1);
      box.bottom = Math.max(box.bottom, row + 1);
    }

    /**
     * `upsample_features` and `blend_patches` of drawing.py, for row `y` of a cell's square. The spline is
     * separable: it is evaluated vertically once, and horizontally for each pixel.
     * @param {number} cell @param {number} y @param {number} start the row's offset in the back buffer
     */
    #blendRow(cell, y, start) {
      const { scale } = this;
      const pixels = this.#backBuffer;
      const features = this.#features;
      const weights = this.#splineWeights;
      const line = this.#rowFeatures;
      const stride = (this.#automaton.width + 2) * FEATURE_COUNT;
      for (let i = 0, offset = this.#getFeatureOffset(cell) - FEATURE_COUNT; i < line.length; i++, offset++) {
        line[i] =
          weights[3 * y] * features[offset - stride] +
          weights[3 * y + 1] * features[offset] +
          weights[3 * y + 2] * features[offset + stride];
      }
      const patch = this.#decoder.getPatch(this.#patchIndices[cell]).pixels;
      const maxFocus = 1 - features[this.#getFeatureOffset(cell) + GAP];
      for (let x = 0, offset = 4 * y * scale; x < scale; x++, offset += 4) {
        const left = weights[3 * x];
        const middle = weights[3 * x + 1];
        const right = weights[3 * x + 2];
        /** @param {number} i */
        const sampleFeature = (i) =>
          left * line[i] + middle * line[FEATURE_COUNT + i] + right * line[2 * FEATURE_COUNT + i];
        const alpha = sampleFeature(ALPHA);
        const focus = Math.max(maxFocus - linearStep(sampleFeature(BLUR), 0, BLUR_HIGH), 0);
        const outline = linearStep(alpha, OUTLINE_LOW, OUTLINE_HIGH);
        const cellWeight = (1 - focus) * outline;
        const patchWeight = focus * (1 - linearStep(sampleFeature(GAP), 0, GAP_HIGH) * (1 - outline));
        const colourScale = cellWeight && cellWeight / alpha;
        const red = Math.min(colourScale * sampleFeature(0), cellWeight) + patchWeight * patch[offset];
        const green = Math.min(colourScale * sampleFeature(1), cellWeight) + patchWeight * patch[offset + 1];
        const blue = Math.min(colourScale * sampleFeature(2), cellWeight) + patchWeight * patch[offset + 2];
        writePixel(pixels, start + 4 * x, red, green, blue, cellWeight + patchWeight * patch[offset + 3]);
      }
    }
  }

  return { loadDecoder, Decoder, View };
})();
