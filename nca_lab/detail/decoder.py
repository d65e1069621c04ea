"""A decoder's parameters, and the `detail` entry of a model file that stores them. It needs no PyTorch."""

import base64
import zlib
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from labkit.errors import validate_format_version
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.targets.fine import SCALES

FORMAT = 1
BLOCK_SIDE = 4  # pixels; a patch is compressed in blocks of this side, or as one block if it is smaller
MAX_MATRIX_SIZE = 2**26  # values: enough for 16 square figures of 45 cells, or two of the largest size
MAX_LAYERS = 8
MAX_UNITS = 1024
MAX_PALETTE_SIZE = 32
STORAGE_OFFSET = 128  # added to each stored integer, so that the high byte of a small one is zero


class StoredMatrix(msgspec.Struct):
    shape: list[int]
    step: float
    data: str


class StoredDecoder(msgspec.Struct, kw_only=True, omit_defaults=True):
    format: int
    scale: int
    source: str = ""
    layers: list[StoredMatrix]
    keys: StoredMatrix
    codes: StoredMatrix
    basis: StoredMatrix
    palette: StoredMatrix | None = None


class Matrix(NamedTuple):
    """A quantised matrix: integer multiples of `step`, which deflate to a few bits each."""

    multiples: NDArray[np.int16]  # [rows, columns]
    step: float

    @classmethod
    def quantise(cls, values: ArrayLike, step: float) -> Self:
        return cls(np.rint(np.asarray(values) / step).clip(-32000, 32000).astype(np.int16), step)

    @property
    def values(self) -> NDArray[np.float32]:
        return (self.multiples * self.step).astype(np.float32)

    def compress(self) -> bytes:
        """Deflate all the low bytes followed by all the high bytes."""
        integers = (self.multiples + STORAGE_OFFSET).astype("<i2").ravel()
        compressor = zlib.compressobj(strategy=zlib.Z_RLE, memLevel=6)  # short blocks, each with its own code
        return compressor.compress(integers.view(np.uint8).reshape(-1, 2).T.tobytes()) + compressor.flush()

    def to_stored(self) -> StoredMatrix:
        return StoredMatrix(list(self.multiples.shape), self.step, base64.b64encode(self.compress()).decode())

    @classmethod
    def from_stored(cls, stored: StoredMatrix) -> Self:
        rows, columns = stored.shape
        if not (rows > 0 and columns > 0 and rows * columns <= MAX_MATRIX_SIZE and 0 < stored.step < 1e6):
            raise ValueError("a matrix of its decoder has an invalid shape or step")
        byte_count = 2 * rows * columns
        decompressor = zlib.decompressobj()
        try:
            planes = decompressor.decompress(base64.b64decode(stored.data), byte_count + 1)
        except zlib.error:
            planes = b""
        if len(planes) != byte_count or not decompressor.eof:
            raise ValueError("a matrix of its decoder is corrupt or truncated")
        integers = np.frombuffer(planes, np.uint8).reshape(2, -1).T.copy().view("<i2")
        return cls(integers.reshape(rows, columns) - STORAGE_OFFSET, stored.step)


@dataclass(frozen=True, eq=False, repr=False)
class Decoder:
    """`layers` and `keys` classify a cell as a patch; `codes` and `basis` store the patches' pixels."""

    scale: int  # pixels along a cell
    layers: list[Matrix]  # each [units, inputs + 1], with the bias in the last column
    keys: Matrix  # [patches, units of the last layer]
    codes: Matrix  # [components, patches * blocks per patch]: each block's coefficients
    basis: Matrix  # [components, block side * block side * 4]: principal components of premultiplied RGBA
    source: str = ""  # a hash of the images, the recipe and the seed that it was trained with
    rule: RuleConfig = ARTICLE_RULE  # its model's, which defines the perception that it takes
    palette: Matrix | None = None  # [colours, RGB], for unclassified cells; without it they keep their own

    def __repr__(self) -> str:
        return f"Decoder(scale={self.scale}, patches={len(self.keys.multiples)})"

    def to_json(self) -> dict[str, Any]:
        stored = StoredDecoder(
            format=FORMAT,
            scale=self.scale,
            source=self.source,
            layers=[layer.to_stored() for layer in self.layers],
            keys=self.keys.to_stored(),
            codes=self.codes.to_stored(),
            basis=self.basis.to_stored(),
            palette=self.palette and self.palette.to_stored(),
        )
        return dict(msgspec.to_builtins(stored))

    @classmethod
    def from_json(
        cls,
        data: dict[str, Any],
        channels: int,
        rule: RuleConfig = ARTICLE_RULE,
        location: object = "the model",
    ) -> Self:
        """The inverse of `to_json`, for these channels and this rule. Corrupt data raises `ValueError`."""
        validate_format_version(f"The detail of {location}", data.get("format"), FORMAT)
        stored = msgspec.convert(data, StoredDecoder)
        scale = stored.scale
        if scale not in SCALES or not 0 < len(stored.layers) <= MAX_LAYERS:
            raise ValueError("its decoder has an invalid scale or layer count")
        layers = [Matrix.from_stored(layer) for layer in stored.layers]
        keys, codes, basis = map(Matrix.from_stored, (stored.keys, stored.codes, stored.basis))
        palette = Matrix.from_stored(stored.palette) if stored.palette else None
        block_side = min(scale, BLOCK_SIDE)
        patch_count = len(keys.multiples)
        component_count = len(basis.multiples)
        widths = [rule.filter_count * channels, *(len(layer.multiples) for layer in layers)]
        expected_shapes = [
            *((units, inputs + 1) for inputs, units in pairwise(widths)),
            (patch_count, widths[-1]),
            (component_count, patch_count * (scale // block_side) ** 2),
            (component_count, block_side * block_side * 4),
        ]
        shapes = [matrix.multiples.shape for matrix in (*layers, keys, codes, basis)]
        if (
            shapes != expected_shapes
            or max(widths) > MAX_UNITS
            or patch_count * scale**2 * 4 > MAX_MATRIX_SIZE
            or (palette and (len(palette.multiples) > MAX_PALETTE_SIZE or palette.multiples.shape[1] != 3))
        ):
            raise ValueError("the matrix shapes of its decoder do not match")
        return cls(scale, layers, keys, codes, basis, stored.source, rule, palette)
