from .bench import Bench as Bench
from .bench import Run as Run
from .labs import Simulation as Simulation
from .labs import simulate as simulate
from .presets import PRESETS as PRESETS
