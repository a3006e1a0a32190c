from .builder import build as build
from .drift import health as health
from .exports import export as export
from .importers import import_files as import_files
from .sample_set import PowerSamples as PowerSamples
from .sample_set import Samples as Samples
from .sample_set import SampleSet as SampleSet
from .suggestions import detect as detect
