import numpy as np

from nilmlab.dataset import Samples
from nilmlab.training.augmentation.blending import blend


def test_samples_blend_only_with_their_own_kind():
    sine, cosine = np.sin(angle := np.arange(32) * np.pi / 16), np.cos(angle)
    current = np.array([1.0 * sine, 1.1 * sine, 1.2 * sine, cosine], np.float32).reshape(4, 1, 1, 32)
    pool = Samples(np.ones_like(current), current, np.array([[1, 0], [1, 0], [1, 0], [0, 1]], np.uint8))
    blended = blend(pool, Samples(*(np.repeat(part, 20, 0) for part in pool)), np.random.default_rng(0))
    heaters = blended.current[:60, 0, 0]
    np.testing.assert_allclose(heaters @ cosine, 0, atol=1e-5)
    assert len(np.unique((heaters @ sine).round(2))) > 10
    np.testing.assert_array_equal(blended.current[60:], np.repeat(current[3:], 20, 0))
