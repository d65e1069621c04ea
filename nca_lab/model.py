"""A trained automaton, and its conversion to and from a `.js` file.

PyTorch takes over a second to import, so it is imported only where tensors are returned: exporting a model,
or rejecting an invalid one, runs without it.
"""

import base64
import html
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import UserError, validate_format_version, validate_integer
from labkit.io.files import read_text
from labkit.io.model_file import (
    ModelFile,
    decode_floats,
    encode_data_url,
    encode_floats,
    encode_script_json,
    read_model_file,
)
from labkit.runs import DEFAULT_RUNS_DIRECTORY, DEFAULT_SITE_DIRECTORY
from labkit.runs.lookup import find_model, find_parent
from labkit.runs.scheduling import prune_checkpoints
from labkit.site.pages import get_pages_directory
from nca_lab.detail.decoder import Decoder
from nca_lab.evaluation_schedule import get_step_scale
from nca_lab.model_schema import (
    FORMAT,
    MAX_CHANNELS,
    MAX_HIDDEN,
    METADATA_KEYS,
    MIN_CHANNELS,
    StoredCheckpoint,
    StoredCue,
    StoredModel,
)
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.targets import Cast, Target
from nca_lab.update_mask import FIRE_RATE

if TYPE_CHECKING:
    from torch import Tensor

    from nca_lab.engines import Engine
    from nca_lab.rule import State, Weights

MAX_FILE_BYTES = 700_000  # with the laboratory's own files, a page loads under a megabyte
MIN_CHECKPOINT_COUNT = 3
DEFAULT_FRAME_MS = 100
TEXTURE_OFFSET = 0.5  # a texture's RGB is its first three channels plus this, so the zero state is grey
NOTEBOOK_WIDTH_PIXELS = 360


@dataclass(frozen=True, repr=False)
class Checkpoint:
    """The weights after `step` training steps, with snapshots of their rollout as data URLs."""

    step: int
    arrays: Sequence[ArrayLike]  # the fields of `rule.Weights`, in host memory
    photos: dict[str, str] = field(default_factory=dict)
    cues: ArrayLike | None = None  # [cue, hidden]: the bias that each cue adds to b1

    def __repr__(self) -> str:
        return f"Checkpoint(step={self.step})"

    @property
    def weights(self) -> "Weights":
        import torch

        from nca_lab.rule import Weights

        return Weights(*map(torch.as_tensor, self.arrays))

    def to_stored(self) -> StoredCheckpoint:
        w1, b1, w2, b2 = map(np.asarray, self.arrays)
        return StoredCheckpoint(
            step=self.step,
            weights=encode_floats(np.concatenate([w1, b1, w2], axis=None)),
            output_bias=encode_floats(b2) if b2.any() else None,
            cue_biases=None if self.cues is None else encode_floats(np.asarray(self.cues)),
            photos=self.photos,
        )

    def to_json(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self.to_stored()))

    @classmethod
    def from_json(
        cls,
        data: dict[str, Any] | StoredCheckpoint,
        channels: int,
        hidden: int,
        source: Path,
        cue_count: int = 0,
        filter_count: int = ARTICLE_RULE.filter_count,
    ) -> Self:
        """The inverse of `to_json`, for a network of these sizes. Error messages name `source`."""
        stored = msgspec.convert(data, StoredCheckpoint)
        ends = np.cumsum([hidden * filter_count * channels, hidden, channels * hidden]).tolist()
        w1, b1, w2 = np.split(decode_floats(stored.weights, ends[-1], f"The weights in {source}"), ends[:-1])
        b2 = np.zeros(channels, np.float32)
        if stored.output_bias:
            b2 = decode_floats(stored.output_bias, channels, f"The output bias in {source}")
        cue_biases = None
        if cue_count:
            values = decode_floats(stored.cue_biases, cue_count * hidden, f"The cue biases in {source}")
            cue_biases = values.reshape(cue_count, hidden)
        arrays = w1.reshape(hidden, -1), b1, w2.reshape(channels, hidden), b2
        return cls(stored.step, arrays, stored.photos, cue_biases)


@dataclass(frozen=True, repr=False)
class Model:
    """A trained automaton. In a notebook it displays itself, running.

    Attributes:
        name: Its name in a site, and the stem of its file.
        target: What it grows; with `cast`, the first target. For a texture, the exemplar image.
        checkpoints: Oldest first. The last one is the model.
        details: JSON values for any of `experiment`, `recipe`, `steps`, `loss` and `quality`.
        fire_rate: The probability that a cell updates in a step.
        file: The path that it was loaded from.
        cast: For a family or a loop, the target of each cue.
        beat: For a loop, steps per frame: step `t` runs under cue `t // beat % len(targets)`.
        detail: The decoder from the cells of the last checkpoint to pixels.
        rule: The perception filters, the padding and the alive mask.
        is_texture: Whether it starts from zeros, with no seed, and fills a torus of any size.
    """

    name: str
    target: Target
    checkpoints: list[Checkpoint]
    details: dict[str, Any] = field(default_factory=dict)
    fire_rate: float = FIRE_RATE
    file: Path | None = None
    cast: Cast | None = None
    beat: int | None = None
    detail: Decoder | None = None
    rule: RuleConfig = ARTICLE_RULE
    is_texture: bool = False

    def __post_init__(self) -> None:
        if self.is_texture and (
            self.rule.alive_mask or not self.rule.is_circular or self.cast or self.detail
        ):
            raise ValueError("a texture needs circular padding, and has no alive mask, cues or detail")

    def __repr__(self) -> str:
        height, width = self.grid_shape
        channels, hidden = self.network
        optional = {
            "rule": self.rule != ARTICLE_RULE and self.rule,
            "is_texture": self.is_texture,
            "cues": self.cast and len(self.targets),
            "beat": self.beat,
            "detail": self.detail,
        }
        extras = "".join(f", {name}={value!r}" for name, value in optional.items() if value)
        sizes = f"width={width}, height={height}, channels={channels}, hidden={hidden}"
        return f"Model({self.name!r}, {sizes}, step={self.checkpoints[-1].step}{extras})"

    def _repr_html_(self) -> str | None:
        """A sandboxed frame with `<nca-figure>`, which cannot run an edited rule."""
        if self.rule.edit_hash:
            return None
        scripts = (
            read_text(get_pages_directory() / "nca-figure.js"),
            self.drop_history().to_model_file().to_script(),
        )
        page = (
            '<!doctype html><body style="margin: 0; overflow: hidden; background: white">'
            + "".join(f"<script>{script}</script>" for script in scripts)
            + '<nca-figure style="width: 100vw; height: 100vh"></nca-figure>'
        )
        height, width = self.grid_shape
        return (
            f'<iframe sandbox="allow-scripts" title="{html.escape(self.name)}" style="border: 0" '
            f'width="{NOTEBOOK_WIDTH_PIXELS}" height="{NOTEBOOK_WIDTH_PIXELS * height // width}" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )

    @property
    def target_spec(self) -> Target | Cast:
        return self.cast or self.target

    @property
    def targets(self) -> tuple[Target, ...]:
        """The target of each cue, or the only target."""
        return self.cast.targets if self.cast else (self.target,)

    @property
    def grid_shape(self) -> tuple[int, int]:
        """The height and width of its default grid, in cells."""
        height, width, _ = self.target.rgba.shape
        return height, width

    @property
    def weights(self) -> "Weights":
        """The weights of the last checkpoint, without any cue's bias. An engine runs them with `rule`."""
        from nca_lab.engines.base import bind_rule

        return bind_rule(self.checkpoints[-1].weights, self.rule)

    @property
    def network(self) -> tuple[int, int]:
        """The channel count and the hidden size."""
        channels, hidden = np.shape(self.checkpoints[-1].arrays[2])
        return channels, hidden

    def under(self, cue: int) -> "Model":
        """Fix the cue of a family or a loop.

        Args:
            cue: An index into `targets`.

        Returns:
            A model of that one target, with the cue's bias added to `b1`.
        """
        validate_integer("The cue", cue, 0, len(self.targets) - 1)
        last = self.checkpoints[-1]
        if last.cues is None:
            return self
        w1, b1, w2, b2 = map(np.asarray, last.arrays)
        conditioned = Checkpoint(last.step, (w1, b1 + np.asarray(last.cues)[cue], w2, b2))
        return replace(self, target=self.targets[cue], checkpoints=[conditioned], cast=None, beat=None)

    def drop_history(self) -> "Model":
        """Return a copy with only the last checkpoint, and without its snapshots and the loss curve."""
        details = {key: value for key, value in self.details.items() if key != "loss"}
        return replace(self, checkpoints=[replace(self.checkpoints[-1], photos={})], details=details)

    def scale_step_count(self, steps: int) -> int:
        """Scale a step count on the default grid to this grid. For a loop, round it up to whole periods."""
        period = self.beat * len(self.targets) if self.beat else 1
        scale = 1 if self.is_texture else get_step_scale(max(self.grid_shape))
        return -(-round(steps * scale) // period) * period

    def seeds(self, count: int = 1, shape: tuple[int, int] | None = None) -> "State":
        """Create initial states: one seed cell in an empty grid, or all zeros for a texture.

        Args:
            count: The batch size.
            shape: The height and width, if not `grid_shape`. The seed keeps its offset from the centre.

        Returns:
            A tensor of [count, height, width, channels].
        """
        import torch

        from nca_lab.rule import create_seed_state

        height, width = shape or self.grid_shape
        channels, _ = self.network
        if self.is_texture:
            return torch.zeros(count, height, width, channels)
        row = self.target.seed[0] + (height - self.grid_shape[0]) // 2
        column = self.target.seed[1] + (width - self.grid_shape[1]) // 2
        if not (0 <= row < height and 0 <= column < width):
            raise UserError(f"The seed at row {row}, column {column} is outside a grid of shape {shape}.")
        return create_seed_state(height, width, channels, (row, column)).repeat(count, 1, 1, 1)

    def roll_out(
        self, engine: "Engine", states: "State", keys: Sequence[int], steps: int, *, first_step: int = 0
    ) -> "State":
        """Apply the model's rule, without gradients. A loop plays, and a family uses its first cue.

        Args:
            engine: From `make_engine`.
            states: [batch, height, width, channels], on the engine's device.
            keys: One integer for each sample, which selects its update masks.
            steps: How many steps to apply.
            first_step: The index of the first step, for the update masks and a loop's cue.

        Returns:
            The states after `steps` steps.
        """
        step = first_step
        end_step = first_step + steps
        while True:
            frame, phase = divmod(step, self.beat) if self.beat else (0, 0)
            step_count = min(end_step - step, self.beat - phase) if self.beat else steps
            weights = self.under(frame % len(self.targets)).weights.to(engine.device)
            states = engine.roll_out(
                weights, states, keys, step_count, first_step=step, fire_rate=self.fire_rate, rule=self.rule
            )
            step += step_count
            if step == end_step:
                return states

    def to_rgba(self, states: "State") -> "Tensor":
        """Return the colours of `states`, [..., channels], as unclamped premultiplied RGBA, [..., 4]."""
        return get_texture_rgba(states) if self.is_texture else states[..., :4]

    def to_model_file(self) -> ModelFile:
        """Serialize the model, in the lowest format version that runs it correctly."""
        height, width = self.grid_shape
        channels, hidden = self.network
        card = {
            "title": self.name,
            "figure": self.target_spec.name,
            "experiment": self.details.get("experiment"),
            "thumbnail": encode_data_url(self.target.thumbnail()),
        }
        stored = StoredModel(
            format=3 if self.rule != ARTICLE_RULE else 2 if self.cast or self.fire_rate != FIRE_RATE else 1,
            width=width,
            height=height,
            channels=channels,
            hidden=hidden,
            seed=None if self.is_texture else list(self.target.seed),
            texture=self.is_texture,
            rule=None if self.rule == ARTICLE_RULE else self.rule.to_json(),
            fire_rate=None if self.fire_rate == FIRE_RATE else float(self.fire_rate),
            figure=self.target_spec.name,
            credit=" ".join(dict.fromkeys(target.credit for target in self.targets if target.credit)),
            card={key: value for key, value in card.items() if value},
            target=encode_data_url(self.target.png()),
            checkpoints=[checkpoint.to_stored() for checkpoint in self.checkpoints],
            detail=self.detail.to_json() if self.detail else None,
            **self.details,
        )
        if self.cast:
            stored.cues = [StoredCue(target.name, encode_data_url(target.png())) for target in self.targets]
        if self.cast and self.beat:
            stored.beat = self.beat
            stored.frame_ms = self.cast.frame_ms
            stored.frame_durations_ms = list(self.cast.frame_durations_ms or ()) or None
        data = msgspec.to_builtins(stored, enc_hook=np.generic.item)
        if self.cast or self.detail or self.is_texture:
            _prune_to_file_size(data)
        return ModelFile("nca", self.name, data)


def _prune_to_file_size(data: dict[str, Any]) -> None:
    """Drop checkpoints until the file fits `MAX_FILE_BYTES`, since a page loads the whole file."""
    while len(data["checkpoints"]) > MIN_CHECKPOINT_COUNT and len(encode_script_json(data)) > MAX_FILE_BYTES:
        data["checkpoints"] = prune_checkpoints(
            data["checkpoints"], len(data["checkpoints"]) - 1, itemgetter("step")
        )


def validate_network_size(channels: int, hidden: int, location: str = "") -> None:
    """Raise a `UserError` for sizes that a model file cannot hold. `location` is added to its subject."""
    validate_integer(f"The number of channels{location}", channels, MIN_CHANNELS, MAX_CHANNELS)
    validate_integer(f"The number of hidden units{location}", hidden, 1, MAX_HIDDEN)


def get_texture_rgba(states: "State") -> "Tensor":
    rgba = states[..., :4] + TEXTURE_OFFSET
    rgba[..., 3] = 1
    return rgba


def load_model(
    name: str | Path, *, web: str | Path = DEFAULT_SITE_DIRECTORY, runs: str | Path = DEFAULT_RUNS_DIRECTORY
) -> Model:
    """Load a trained automaton. Its file is parsed as data, and never executed.

    Args:
        name: A run, a model in the site, a gallery model (always, as `gallery/NAME`), or the path of a `.js`.
        web: The site directory.
        runs: The directory of the runs.

    Returns:
        The model.

    Raises:
        UserError: If there is no such model, or its file is corrupt or from a later release.
    """
    path = find_model(name, "nca", web=web, runs=runs)
    model_file = read_model_file(path, "nca")
    validate_format_version(str(path), model_file.data.get("format"), FORMAT)
    try:
        return _parse_model(msgspec.convert(model_file.data, StoredModel), model_file.name, path)
    except ValueError as error:
        raise UserError(f"{path} is corrupt: {error}. Train or import the model again.") from error


def load_parent(
    name: str | Path, *, web: str | Path = DEFAULT_SITE_DIRECTORY, runs: str | Path = DEFAULT_RUNS_DIRECTORY
) -> Model:
    """Load the model that a training starts from; see `find_parent`."""
    return load_model(find_parent(name, "nca", web=web, runs=runs))


def _parse_model(stored: StoredModel, name: str, path: Path) -> Model:
    try:
        rule = RuleConfig.from_json(stored.rule)
    except UserError as error:
        raise ValueError(f"its `rule` is invalid ({str(error).rstrip('.')})") from error
    figure_name = name if stored.figure is None else stored.figure
    target = _parse_target(stored, stored.target, figure_name)
    cast = None
    if stored.cues:
        targets = tuple(_parse_target(stored, cue.target, cue.name) for cue in stored.cues)
        durations = tuple(stored.frame_durations_ms or ())
        if len(durations) not in (0, len(targets)):
            raise ValueError(f"`frameDurationsMs` has {len(durations)} values for {len(targets)} cues")
        frame_ms = stored.frame_ms or DEFAULT_FRAME_MS if stored.beat else None
        cast = Cast(figure_name, targets, frame_ms, durations or None)
        target = targets[0]
    sizes = stored.channels, stored.hidden, path, len(stored.cues or ()), rule.filter_count
    detail = None
    if stored.detail is not None:
        detail = Decoder.from_json(stored.detail, stored.channels, rule, path)
    return Model(
        name=name,
        target=target,
        checkpoints=[Checkpoint.from_json(checkpoint, *sizes) for checkpoint in stored.checkpoints],
        details={key: value for key in METADATA_KEYS if (value := getattr(stored, key)) is not msgspec.UNSET},
        fire_rate=FIRE_RATE if stored.fire_rate is None else stored.fire_rate,
        file=path,
        cast=cast,
        beat=stored.beat if cast else None,
        detail=detail,
        rule=rule,
        is_texture=stored.texture,
    )


def _parse_target(stored: StoredModel, data_url: str, name: str) -> Target:
    if stored.seed is None and not stored.texture:
        raise ValueError("it has no `seed`")
    row, column = stored.seed or (0, 0)
    if not (0 <= row < stored.height and 0 <= column < stored.width):
        raise ValueError(f"its `seed` {stored.seed} is outside its {stored.width}×{stored.height} grid")
    png = base64.b64decode(data_url.partition(",")[2])
    try:
        target = Target.from_png(png, name=name, seed=(row, column), credit=stored.credit or "")
    except UserError as error:
        raise ValueError(f"its target is not a PNG of {stored.width}×{stored.height} pixels") from error
    if target.rgba.shape[:2] != (stored.height, stored.width):
        raise ValueError(f"its target is not {stored.width}×{stored.height}")
    return target
