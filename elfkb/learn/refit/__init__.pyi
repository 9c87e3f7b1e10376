from .learner import Refit as Refit
from .options import RefitOptions as RefitOptions
