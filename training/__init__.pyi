from .evaluation import evaluate as evaluate
from .live import LiveReader as LiveReader
from .onnx_export import export_onnx as export_onnx
from .prediction import predict as predict
from .run import Run as Run
from .run_folder import read_run as read_run
from .studies import run_study as run_study
from .trainer import train as train
