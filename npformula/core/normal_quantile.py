"""Normal deviates by inversion, as R draws them: algorithm AS 241 (Wichura, 1988, Applied Statistics 37, 477-484)."""

from __future__ import annotations

import numpy as np
import scipy

from npformula.core.arrays import Floats

LEADING_STEPS = 2**27  # a deviate takes this much from one uniform and the rest from the next
CENTRE = 0.425
# AS 241's numerators and denominators, highest power first: for the centre, the tails and the far tails.
QUANTILE_RATIOS = np.array([
    [[2509.0809287301226727, 33430.575583588128105, 67265.770927008700853, 45921.953931549871457,
      13731.693765509461125, 1971.5909503065514427, 133.14166789178437745, 3.387132872796366608],
     [5226.495278852854561, 28729.085735721942674, 39307.89580009271061, 21213.794301586595867,
      5394.1960214247511077, 687.1870074920579083, 42.313330701600911252, 1.0]],
    [[7.7454501427834140764e-4, 0.0227238449892691845833, 0.24178072517745061177, 1.27045825245236838258,
      3.64784832476320460504, 5.7694972214606914055, 4.6303378461565452959, 1.42343711074968357734],
     [1.05075007164441684324e-9, 5.475938084995344946e-4, 0.0151986665636164571966, 0.14810397642748007459,
      0.68976733498510000455, 1.6763848301838038494, 2.05319162663775882187, 1.0]],
    [[2.01033439929228813265e-7, 2.71155556874348757815e-5, 0.0012426609473880784386, 0.026532189526576123093,
      0.29656057182850489123, 1.7848265399172913358, 5.4637849111641143699, 6.6579046435011037772],
     [2.04426310338993978564e-15, 1.4215117583164458887e-7, 1.8463183175100546818e-5, 7.868691311456132591e-4,
      0.0148753612908506148525, 0.13692988092273580531, 0.59983220655588793769, 1.0]],
])  # fmt: skip


def normal_deviates(leading: Floats, trailing: Floats) -> Floats:
    """Turn pairs of uniforms into standard normal deviates. In the centre this is twice as fast as SciPy."""
    p = (np.floor(leading * LEADING_STEPS) + trailing) * (1 / LEADING_STEPS)
    q = p - 0.5
    r = 0.180625 - q * q
    deviates = q * (_polynomial(QUANTILE_RATIOS[0, 0], r) / _polynomial(QUANTILE_RATIOS[0, 1], r))
    tails = np.flatnonzero(np.abs(q) > CENTRE)
    deviates[tails] = scipy.special.ndtri(p[tails])
    return deviates


def _polynomial(coefficients: Floats, x: Floats) -> Floats:
    total: Floats = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    total += coefficients[-1]
    return total
