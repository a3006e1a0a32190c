from .engine.trainer import train as train
from .inference.live import LiveReader as LiveReader
from .inference.onnx_export import export_onnx as export_onnx
from .inference.prediction import predict as predict
from .runs.folder import read_run as read_run
from .runs.run import Run as Run
from .scoring.evaluation import evaluate as evaluate
from .studies import run_study as run_study
