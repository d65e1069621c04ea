// How numbers become the picture of a network. Pure functions, which need no page and also load in Node.
"use strict";

/** @typedef {{positive: string, negative: string}} SignColours */

const RacerGraphStyle = (() => {
  const [THINNEST, THICKEST] = [0.4, 4]; // pixels
  const HEAVY = 3; // the weight that gets the thickest edge

  /** The centre of every node, as [layer][node]. The layers are columns, evenly spaced from the left edge of
   * the box to the right. A column's height is cut into equal slots, with a node in the middle of each.
   * @param {readonly number[]} layers the size of each @param {number} width @param {number} height
   * @returns {{x: number, y: number}[][]} */
  function layout(layers, width, height) {
    // BEGIN SOLUTION step-04
    return layers.map((size, layer) => {
      const x = (width * layer) / (layers.length - 1);
      return Array.from({ length: size }, (_, node) => ({ x, y: (height * (node + 0.5)) / size }));
    });
    // END SOLUTION
  }

  /** Green for a weight of 0 or more, red for a negative one. @param {number} weight @param {SignColours} colours */
  function edgeColour(weight, colours) {
    // BEGIN SOLUTION step-04
    return weight < 0 ? colours.negative : colours.positive;
    // END SOLUTION
  }

  /** From THINNEST at 0 to THICKEST at HEAVY and beyond, whatever the sign. @param {number} weight */
  function edgeWidth(weight) {
    // BEGIN SOLUTION step-04
    return THINNEST + (THICKEST - THINNEST) * Math.min(Math.abs(weight) / HEAVY, 1);
    // END SOLUTION
  }

  /** A negative edge is dashed too, for those who cannot tell red from green. @param {number} weight */
  function edgeDashes(weight) {
    return weight < 0 ? [5, 3] : [];
  }

  /** An edge lights up with the signal that it carries. @param {number} weight @param {number} source its activation */
  function edgeOpacity(weight, source) {
    return 0.14 + 0.8 * Math.min(Math.abs(weight * source) / 1.5, 1);
  }

  /** The colour of the activation's sign, from an opacity of 0 at rest to 1 at ±1 and beyond.
   * @param {number} activation @param {SignColours} colours @returns {{colour: string, opacity: number}} */
  function nodeFill(activation, colours) {
    // BEGIN SOLUTION step-04
    return { colour: edgeColour(activation, colours), opacity: Math.min(Math.abs(activation), 1) };
    // END SOLUTION
  }

  return { layout, edgeColour, edgeWidth, edgeDashes, edgeOpacity, nodeFill };
})();
