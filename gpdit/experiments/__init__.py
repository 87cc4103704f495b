"""Experiments that anyone can rerun, and their recorded results (Chapters 8 to 13)."""

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.problems import named_process
from gpdit.experiments.results import Results, Run
from gpdit.experiments.runner import recorded, reproduce, run_trials
from gpdit.experiments.slopes import Curve, Slope, curve, fit_slope
from gpdit.experiments.studies.video import VideoTrial
from gpdit.experiments.trial import Trial

__all__ = [
    "Curve",
    "NetworkTrial",
    "Results",
    "Run",
    "Slope",
    "Trial",
    "VideoTrial",
    "curve",
    "fit_slope",
    "named_process",
    "recorded",
    "reproduce",
    "run_trials",
]
