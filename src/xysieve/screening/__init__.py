"""Which predictors matter to the responses taken together (He, Zhou and Zou)."""

from xysieve.design.gaps import filled
from xysieve.screening.engine.scorer import METHODS
from xysieve.screening.engine.sweep import BadCell, Progress, Workers
from xysieve.screening.select import FAMILY_WISE_LEVEL, Sieve, Sieved
from xysieve.screening.settings import Settings, default_keep

__all__ = [
    "FAMILY_WISE_LEVEL",
    "METHODS",
    "BadCell",
    "Progress",
    "Settings",
    "Sieve",
    "Sieved",
    "Workers",
    "default_keep",
    "filled",
]
