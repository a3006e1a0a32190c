from .bench import Bench as Bench
from .bench import TrueActivation as TrueActivation
from .presets import PRESETS as PRESETS
from .simulated_labs import Simulation as Simulation
from .simulated_labs import simulate as simulate
