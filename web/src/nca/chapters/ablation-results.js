// Written by scripts/ablations.py.
export const ABLATIONS = {
  "size": 24,
  "steps": 600,
  "results": {
    "As chosen": {
      "grow": 0.000136,
      "hold": 0.000112,
      "healed": 0.953
    },
    "Again, another seed": {
      "grow": 0.00017,
      "hold": 0.000137,
      "healed": 0.953
    },
    "Adam instead of SOAP": {
      "grow": 0.00233,
      "hold": 0.0098,
      "healed": 0.0
    },
    "No miniature": {
      "grow": 0.000179,
      "hold": 0.000116,
      "healed": 0.969
    },
    "Gradients summed as they are": {
      "grow": 0.00035,
      "hold": 0.000553,
      "healed": 0.875
    },
    "No wounds": {
      "grow": 6.11e-06,
      "hold": 1.19e-06,
      "healed": 0.812
    },
    "8 channels": {
      "grow": 0.000572,
      "hold": 0.000546,
      "healed": 0.844
    },
    "64 hidden units": {
      "grow": 0.000732,
      "hold": 0.00169,
      "healed": 0.828
    }
  }
};
