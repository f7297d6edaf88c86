"""Models saved by earlier releases open whole, without JAX, and give the numbers they gave then."""

from pathlib import Path

import numpy as np
import pytest

from mairl import embeddings
from mairl.embeddings.model import Trial

STORED = Path(__file__).parents[2] / "stored"
RELEASED = {
    "model-1-continuous.npz": (
        [([[1, 2], [0.5, -3]], [[2, 1], [0, -4]]), ([[4, 0]], [[1, 1]])],
        [[-0.042007, -0.854485], [0.133881, 0.210071]],
        [-4.588556, -5.712803],
        Trial(0.5, 40, 40, 2.1055049896240234, 0.09732398390769958, 0.25),
    ),
    "model-1-discrete.npz": (
        [([0, 1, 2, 2], [1, 0, 1, 1]), ([2], [0])],
        [[0.939881, -1.10365], [-0.354766, 0.385368]],
        [-0.597429, -0.549158],
        Trial(0.05, 40, 40, 0.5656571388244629, 0.15775275230407715, 0.5),
    ),
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_model_opens_and_survives_being_saved_again(name, tmp_path):
    episodes, rows, likelihoods, training = RELEASED[name]
    released = embeddings.load(STORED / name)
    released.save(tmp_path / name)
    for model in (released, embeddings.load(tmp_path / name)):
        assert np.allclose(model.embed(episodes), rows, atol=1e-5)
        assert np.allclose(model.log_likelihood(episodes, rows), likelihoods, atol=1e-4)
        assert (model.objective, model.held_out, model.training) == ("hybrid", 8, training)
        assert [trial.weight for trial in model.trials] == [0.05, 0.5]
