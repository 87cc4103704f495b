import numpy as np
import pytest

import gpdit
from gpdit.experiments import named_process, recorded
from gpdit.probes import locality_floor
from gpdit.process import standard_process

from reference import noised_matrix, random_process


@pytest.mark.parametrize("seed", range(18))
def test_the_floor_is_the_residual_of_a_dense_regression(seed):
    gp, reach, t = random_process(seed), seed % 5, 0.02 * 1.3**seed
    covariance = noised_matrix(gp, t)
    exact = -np.linalg.inv(covariance)
    frames, best = np.arange(len(exact)) // gp.channels, np.zeros_like(exact)
    for row, frame in enumerate(frames):
        seen = np.abs(frames - frame) <= reach
        best[row, seen] = np.linalg.solve(covariance[seen][:, seen], covariance[seen] @ exact[row])
    error = np.trace((best - exact) @ covariance @ (best - exact).T) / -np.trace(exact)
    assert locality_floor(gp, reach, [t]) == pytest.approx(error, abs=1e-10)


def test_with_no_reach_the_best_score_of_one_channel_is_that_of_white_noise():
    gp = standard_process(16, 1)
    white = gpdit.score_error(lambda x, t: -x, gp, n=4096)
    assert locality_floor(gp, 0) == pytest.approx(white, rel=0.01)
    assert locality_floor(gp, 99) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("experiment", ["window", "equal-size"])
def test_no_recorded_network_beats_its_floor(experiment):
    for run in recorded(experiment).where(seed=0, learning_rate=0.01):
        gp = named_process(run["kernel"], run["length"], run["channels"])
        assert run["score_error"] > locality_floor(gp, int(run["reach"]))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="reach=-1"):
        locality_floor(standard_process(), -1)
    with pytest.raises(ValueError, match="times holds 0"):
        locality_floor(standard_process(), 1, [0.0, 1.0])
