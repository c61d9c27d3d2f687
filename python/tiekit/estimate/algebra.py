"""Linear algebra on information matrices, whatever the units of their statistics."""

import numpy as np

from tiekit.arrays import Floats

_SINGULAR = 1e-11


def _spectrum(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Eigenvalues and eigenvectors with the diagonal scaled to one, and the scales."""
    scales = np.sqrt(np.abs(np.diag(matrix)))
    scales[scales == 0] = 1
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    return values, vectors, scales


def inverse(matrix: Floats, floor: float = 1e-15) -> Floats:
    """The inverse, with relative eigenvalues raised to at least `floor`."""
    values, vectors, scales = _spectrum(matrix)
    vectors = vectors / scales[:, None]
    return (vectors / np.maximum(values, floor)) @ vectors.T


def is_positive(matrix: Floats) -> bool:
    return bool(_spectrum(matrix)[0].min(initial=1) > _SINGULAR)


def flat_columns(matrix: Floats) -> np.ndarray:
    """Which columns take part in a direction that has no information."""
    values, vectors, _ = _spectrum(matrix)
    return np.linalg.norm(vectors[:, values < _SINGULAR], axis=1) > 1e-4


def covariance(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    return centred.T @ centred / max(len(rows) - 1, 1)
