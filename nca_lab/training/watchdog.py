"""Divergence detection, and rollback to the last weights that trained well."""

import logging
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from nca_lab.rule import Weights
from nca_lab.training.initialization import validate_weights

CHECK_INTERVAL_STEPS = 50  # A grid that overflows for fewer steps has a gradient, and usually recovers.
LR_BACKOFF_FACTOR = 0.7
MAX_CONSECUTIVE_ROLLBACKS = 3
log = logging.getLogger(__name__)


class Watchdog:
    """Counts healthy steps on the device, and reads the count once in each interval."""

    def __init__(self, weights: Weights) -> None:
        self.healthy_step_count = weights.b1.new_zeros(weights.b1.shape[:-1])  # Since the last check.
        self.good_weights = weights  # The last weights that were followed by a mostly healthy interval.
        self.candidate_weights = weights  # The weights at the last check.
        self.failure_count = 0  # Consecutive.
        self.lr_scale = 1.0

    def record_step(self, is_healthy: Tensor) -> None:
        self.healthy_step_count += is_healthy

    def has_diverged(self, step: int, weights: Weights) -> bool:
        """Return True if `step` is a multiple of `CHECK_INTERVAL_STEPS` and no step since was healthy."""
        if step % CHECK_INTERVAL_STEPS:
            return False
        healthy_step_count = int(self.healthy_step_count)
        self.healthy_step_count.zero_()
        if healthy_step_count >= CHECK_INTERVAL_STEPS // 2:  # Refinement steps, up to half, are not counted.
            self.good_weights = self.candidate_weights
            self.failure_count = 0
        self.candidate_weights = weights
        return healthy_step_count == 0

    def roll_back(self, step: int, random_weights: Weights) -> Weights:
        """Return the weights to continue from: `good_weights`, or `random_weights` if those keep failing."""
        self.failure_count += 1
        if self.failure_count % MAX_CONSECUTIVE_ROLLBACKS == 0:
            self.candidate_weights = random_weights.to(self.healthy_step_count.device)
            self.lr_scale = 1.0
            action = "Restarting from random weights"
        else:
            self.candidate_weights = self.good_weights
            self.lr_scale *= LR_BACKOFF_FACTOR
            action = "Restoring earlier weights, with a lower learning rate"
        log.info("Step %d: training diverged (the cells died or overflowed). %s.", step, action)
        return self.candidate_weights

    def state_dict(self) -> dict[str, Any]:
        return {
            "good_weights": self.good_weights,
            "candidate_weights": self.candidate_weights,
            "lr_scale": self.lr_scale,
            "healthy_step_count": int(self.healthy_step_count),
            "failure_count": self.failure_count,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.lr_scale = float(state["lr_scale"])
        if not 0 < self.lr_scale <= 1:
            raise ValueError(f"lr_scale must be above 0 and at most 1, got {self.lr_scale}")
        self.good_weights = validate_weights(state["good_weights"], self.good_weights)
        self.candidate_weights = validate_weights(state["candidate_weights"], self.candidate_weights)
        self.healthy_step_count.fill_(state["healthy_step_count"])
        self.failure_count = int(state["failure_count"])
