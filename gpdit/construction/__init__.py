"""Transformers whose weights are written down, not trained (Chapters 4, 5, 14, 16 and 17)."""

from gpdit.construction.construct import construct_transformer
from gpdit.construction.constructed_score import ConstructedScore
from gpdit.construction.encoder import Encoder
from gpdit.construction.layers import Attention, FeedForward, linear_layer
from gpdit.construction.mixture import ConstructedMixtureScore
from gpdit.construction.patches import ConstructedFieldScore, construct_for_field
from gpdit.construction.plan import default_radius
from gpdit.construction.slots import Slots
from gpdit.construction.stamped import StampedScore, construct_for_stamps
from gpdit.construction.transformer import Block, Size, Snapshot, Transformer

__all__ = [
    "Attention",
    "Block",
    "ConstructedFieldScore",
    "ConstructedMixtureScore",
    "ConstructedScore",
    "Encoder",
    "FeedForward",
    "Size",
    "Slots",
    "Snapshot",
    "StampedScore",
    "Transformer",
    "construct_for_field",
    "construct_for_stamps",
    "construct_transformer",
    "default_radius",
    "linear_layer",
]
