"""ERGMs for networks whose ties are counts.

The sampler, the estimator and the checks are those of binary models. Importing this package tells
their few generic functions what to do for a `ValuedModel`.
"""

from tiekit.valued import growth, regression
from tiekit.valued.model import ValuedModel, build_valued

__all__ = ["ValuedModel", "build_valued", "growth", "regression"]
