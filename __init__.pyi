from . import cli as cli
from . import daq as daq
from . import dataset as dataset
from . import labeler as labeler
from . import schemas as schemas
from . import training as training
from . import workflows as workflows
from .daq import Recording as Recording
from .daq import record as record
from .dataset import SampleSet as SampleSet
from .dataset import build as build
from .dataset import import_files as import_files
from .schemas import Lab as Lab
from .training import evaluate as evaluate
from .training import predict as predict
from .training import train as train
from .workflows import export as export

__version__: str
