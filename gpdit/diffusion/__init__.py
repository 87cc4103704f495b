"""The forward process, scores, laws and their units, and the samplers (Chapter 2)."""

from gpdit.diffusion.conventions import DDPM, EDM, Convention, FlowMatching
from gpdit.diffusion.guidance import guided
from gpdit.diffusion.law import Law
from gpdit.diffusion.samplers import sample, sample_path
from gpdit.diffusion.schedule import add_noise, alpha, sigma, time_grid
from gpdit.diffusion.score import Score
from gpdit.diffusion.units import Normalisation, with_units

__all__ = [
    "DDPM",
    "EDM",
    "Convention",
    "FlowMatching",
    "Law",
    "Normalisation",
    "Score",
    "add_noise",
    "alpha",
    "guided",
    "sample",
    "sample_path",
    "sigma",
    "time_grid",
    "with_units",
]
