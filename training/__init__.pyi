from .evaluation import evaluate as evaluate
from .prediction import predict as predict
from .studies import run_study as run_study
from .trainer import train as train
