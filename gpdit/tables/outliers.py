"""What counts as a wild value, for tables and for the diagnosis (Chapter 13)."""

import numpy as np
import torch
from scipy import stats
from torch import Tensor

OUTLIER_SPREADS = 8.0
MOST_OUTLIERS = 0.1


def robust_spreads(frames: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's median, and a standard deviation that a few wild values do not move.

    A channel such as rain, or a load that is on or off, lies far from its median too often for
    those values to be faults. It gets its ordinary standard deviation. NaN is ignored.
    """
    median = frames.nanmedian(dim=0).values
    distances = (frames - median).abs()
    spread = distances.nanmedian(dim=0).values / stats.norm.ppf(0.75)
    share = (distances > OUTLIER_SPREADS * spread).sum(dim=0) / distances.isfinite().sum(dim=0)
    ordinary = torch.tensor(np.nanstd(frames.numpy(), axis=0))
    return median, spread.where((spread > 0) & (share <= MOST_OUTLIERS), ordinary)
