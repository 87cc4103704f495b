"""Looking inside a score: its attention, its Jacobian and its reach (Chapters 9 and 10)."""

from gpdit.probes.heads import attention_maps, resemblance, value_products
from gpdit.probes.jacobian import Belief, jacobian_probe, mean_jacobian
from gpdit.probes.locality import locality_floor

__all__ = [
    "Belief",
    "attention_maps",
    "jacobian_probe",
    "locality_floor",
    "mean_jacobian",
    "resemblance",
    "value_products",
]
