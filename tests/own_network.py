"""A reader's network that uses what torch allows and the package's own networks avoid."""

import torch
from torch import nn

from gpdit.models import Network


class Awkward(Network):
    def __init__(self, length, channels, *, seed=None, width=16, gain=1.0, context_channels=0):
        super().__init__()
        self.gain = gain
        self.features = torch.randn(4)  # not saved
        self.fixed = nn.Parameter(torch.randn(width), requires_grad=False)
        self.read = nn.Linear(channels + context_channels + 4, width)
        self.mix, self.unused, self.sometimes = (nn.Linear(width, width) for _ in range(3))
        self.tied = self.mix
        self.norm, self.drop = nn.BatchNorm1d(length), nn.Dropout(0.1)
        self.write = nn.Linear(width, channels)

    def hidden_matrices(self):
        return [self.mix.weight, self.unused.weight, self.sometimes.weight]

    def forward(self, x, t, context=None):
        clock = (t.log()[:, None, None] * self.features).sin().expand(-1, x.shape[1], -1)
        y = self.read(torch.cat([x, clock, *([] if context is None else [context])], dim=2))
        y = self.tied(self.drop(self.norm(self.mix(y) + self.fixed)).tanh())
        if self.training and torch.rand(()) < 0.5:
            y = y + 0.1 * self.sometimes(y)
        return self.gain * self.write(y)
