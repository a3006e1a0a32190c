"""Arrow's arrays as NumPy's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_numpy(numbers: Any) -> NDArray[Any]:
    """Arrow's own way loads pandas, which takes longer than a hundred small files; only nulls need it."""
    return numbers.to_numpy(False) if numbers.null_count else np.from_dlpack(numbers)
