from .bench import Bench as Bench
from .bench import Run as Run
from .presets import PRESETS as PRESETS
from .simulated_labs import Simulation as Simulation
from .simulated_labs import simulate as simulate
