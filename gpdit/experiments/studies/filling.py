"""The model of `gpdit.fill` on the weather, and two ways to forecast with it (Chapter 15)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpdit.experiments.studies import weather
from gpdit.experiments.sweeps import seeds
from gpdit.files import Folder
from gpdit.filling.model import Filler
from gpdit.filling.training import train_filler
from gpdit.process import Posterior
from gpdit.randomness import make_generator
from gpdit.records.masks import Outages
from gpdit.records.record import Record
from gpdit.tables import Table
from gpdit.tables.output.grid import regular_grid


def windows_of(table: Table, length: int, most: int | None = None) -> Record:
    """The disjoint whole windows of `table`, as series that keep their clock."""
    grid, starts = regular_grid(table), table.starts(length)[:most]
    return grid.record.excerpts(grid.kept[starts], np.full(len(starts), length))[0]


def paths(
    filler: Filler, record: Record, draws: int, generator: torch.Generator
) -> dict[str, Tensor]:
    """``(draws, n, N, d)`` completions of equally long series, with no calibration."""
    gaussian, network, _ = filler.guesses(record, draws, generator)
    shape = (draws, len(record.sizes), -1, record.values.shape[1])
    guesses = {"gaussian": gaussian, "dit": network or gaussian}
    return {name: (guess + noise).reshape(shape) for name, (guess, noise) in guesses.items()}


def rolled_out(
    filler: Filler, record: Record, horizon: int, draws: int, generator: torch.Generator
) -> Tensor:
    """The last `horizon` rows of each series, drawn one at a time and each fed back."""
    n, size = len(record.sizes), int(record.sizes[0])
    firsts = np.tile(np.arange(n) * size, draws)
    copies = record.excerpts(firsts, np.full(len(firsts), size))[0]
    values = copies.values.view(len(firsts), size, -1)
    values[:, -horizon:] = torch.nan
    for row in range(size - horizon, size):
        starts = np.arange(len(firsts)) * size + row + 1 - filler.length
        latest = copies.excerpts(starts, np.full(len(firsts), filler.length))[0]
        values[:, row] = paths(filler, latest, 1, generator)["dit"][0, :, -1]
    return values.unflatten(0, (draws, n))


@dataclass(frozen=True, kw_only=True)
class FillingTrial:
    """Train on the earlier dates. Then do the tasks of Chapter 13, and forecast, on the later.

    Each of the two forecasters gets half of the `steps`.
    """

    seed: int = 0
    length: int = 32
    horizon: int = 24
    steps: int = 1500
    windows: int | None = None
    draws: int = 39
    forecast_draws: int = 8
    checkpoint: str | None = None

    def run(self, device: str = "cpu", out: Folder | None = None) -> dict[str, float]:
        earlier, later = weather.weather_table().split(weather.FIRST_TEST_DATE)
        record, generator = regular_grid(earlier).record, make_generator(self.seed, "study")

        def trained(length: int, horizon: int, outages: Outages | None = None) -> Filler:
            return train_filler(
                record,
                earlier.names,
                length,
                outages=outages,
                horizon=horizon,
                steps=self.steps // 2 if horizon else self.steps,
                seed=self.seed,
                device=device,
            )

        # As `gpdit.fill` would, it trains on copies of the gaps that it is to fill.
        observed = torch.stack(list(weather.tasks(self.length).values()))
        filler = trained(self.length, 0, Outages(Record.of(torch.where(observed, 0, torch.nan))))
        if out is not None:
            filler.save(out)
        forecasters = trained(2 * self.horizon, self.horizon), trained(self.horizon + 1, 1)
        return self.fill_skills(filler, later, generator) | self._forecast(
            *forecasters, later, generator
        )

    def fill_skills(
        self, filler: Filler, later: Table, generator: torch.Generator
    ) -> dict[str, float]:
        cases, measured = windows_of(later, self.length, self.windows), dict[str, float]()
        truth = cases.values.view(len(cases.sizes), self.length, -1)
        for task, observed in weather.tasks(self.length).items():
            gappy = cases.without(~observed.repeat(len(truth), 1).numpy())
            for name, drawn in paths(filler, gappy, self.draws, generator).items():
                posterior = Posterior(drawn, drawn.mean(0), drawn.std(0), False)
                skill = weather.skill(posterior, truth, observed, filler.units.scale)
                measured |= {f"{k}:{task}:{name}": v.mean().item() for k, v in skill.items()}
        return measured

    def _forecast(
        self, at_once: Filler, stepwise: Filler, later: Table, generator: torch.Generator
    ) -> dict[str, float]:
        """Both networks see the `horizon` rows before the first that they draw."""
        horizon, draws = self.horizon, self.forecast_draws
        cases = windows_of(later, 2 * horizon, self.windows)
        truth = cases.values.view(len(cases.sizes), 2 * horizon, -1)
        hidden = np.broadcast_to((cases.after < horizon)[:, None], cases.values.shape).copy()
        both = paths(at_once, cases.without(hidden), draws, generator)
        drawn = {"gaussian": both["gaussian"], "one-shot": both["dit"]}
        drawn["autoregressive"] = rolled_out(stepwise, cases, horizon, draws, generator)
        measured, scores = dict[str, float](), {}
        for name, x in drawn.items():
            misses = ((x - truth) / at_once.units.scale)[:, :, horizon:]
            spread = misses.diff(dim=0).abs().mean(dim=0)
            scores[name] = (misses.abs().mean(dim=0) - spread / 2).mean(dim=2)
            measured |= {
                f"crps:{k + 1}:{name}": v for k, v in enumerate(scores[name].mean(0).tolist())
            }
            measured[f"spread:{name}"] = (spread.mean() / misses.abs().mean()).item()
        # The stations share their weather, so the error is taken between ten stretches.
        gains = (scores["autoregressive"] - scores["one-shot"]).tensor_split(10)
        measured["crps_gain_error"] = torch.stack([g.mean() for g in gains]).std().item() / 10**0.5
        return measured


def trials(scale: str) -> list[FillingTrial]:
    if scale == "smoke":
        return [FillingTrial(length=4, horizon=3, steps=2, windows=10, forecast_draws=2)]
    steps, draws = (6000, 199) if scale == "paper" else (1500, 39)
    return [
        FillingTrial(
            seed=seed, steps=steps, draws=draws, checkpoint=None if seed else "weather-filler"
        )
        for seed in seeds(scale)
    ]
