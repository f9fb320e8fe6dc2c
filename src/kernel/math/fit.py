"""Fit the polynomials of this folder. Needs mpmath.

    python src/kernel/math/fit.py | rustfmt > src/kernel/math/coefficients.rs

Each is a minimax fit, by Remez's exchange, with the fewest terms that meet its tolerance. The weight turns an
error of the polynomial into the relative error of the function that it serves.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, groupby

from mpmath import asin, atan, atanh, cos, erf, erfc, exp, log, lu_solve, matrix, mp, mpf, pi, polyval, sin, sqrt

mp.dps = 80
SAMPLES = 600
HALF_LN_2 = 0.3467
# Reduction may overshoot a quarter of pi a little.
QUARTER_PI_SQUARED = 0.795**2
# The square of (m - 1) / (m + 1) at the square root of 2.
LOG_RATIO_SQUARED = 0.02944


@dataclass
class Fit:
    name: str
    doc: str
    function: Callable[[mpf], mpf]
    weight: Callable[[mpf], mpf]
    interval: tuple[float, float]


def remez(fit: Fit, terms: int) -> tuple[list[mpf], mpf]:
    """The coefficients, highest first, and the largest weighted error."""
    low, high = fit.interval
    grid = [low + (high - low) * (1 - cos(pi * (i + 0.5) / SAMPLES)) / 2 for i in range(SAMPLES)]
    samples = [(x, fit.function(x), fit.weight(x)) for x in grid]
    nodes = [SAMPLES * (2 * i + 1) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(30):
        chosen = [samples[node] for node in nodes]
        rows = [[x**n for n in reversed(range(terms))] + [(-1) ** i / w] for i, (x, _, w) in enumerate(chosen)]
        *coefficients, level = lu_solve(matrix(rows), matrix([y for _, y, _ in chosen]))
        errors = [(polyval(coefficients, x) - y) * w for x, y, w in samples]
        sizes = [abs(error) for error in errors]
        if max(sizes) < 1.01 * abs(level):
            break
        runs = groupby(range(SAMPLES), key=lambda i: errors[i] > 0)
        nodes = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(nodes) > terms + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)
    return coefficients, max(sizes)


def literal(value: mpf, kind: str) -> str:
    """The shortest decimal that reads back as the nearest float of that kind."""
    code = {"f32": "f", "f64": "d"}[kind]
    bits = struct.pack(code, float(value))
    decimals = (f"{struct.unpack(code, bits)[0]:.{digits}e}" for digits in count())
    return next(text for text in decimals if struct.pack(code, float(text)) == bits)


def table(fit: Fit, kind: str, bits: int) -> str:
    """A constant whose error is below 2 ** -bits."""
    fits = (remez(fit, terms) for terms in count(2))
    coefficients = next(found for found, error in fits if error < mpf(2) ** -bits)
    return f"const {fit.name}: &[{kind}] = &[{', '.join(literal(c, kind) for c in coefficients)}];"


def odd_series(name: str, function: Callable[[mpf], mpf], end: float) -> Fit:
    def rest(z: mpf) -> mpf:
        return (function(sqrt(z)) / sqrt(z) - 1) / z

    return Fit(name, f"{name.lower()}(x) = x + x³ P(x²)", rest, lambda z: z, (0, end))


FOR_EACH_TYPE = [
    Fit(
        "EXP",
        "exp(x) = 1 + x + x²/2 + x³ P(x)",
        lambda x: (exp(x) - 1 - x - x * x / 2) / x**3,
        lambda x: x * x + 1e-3,
        (-HALF_LN_2, HALF_LN_2),
    ),
    odd_series("SIN", sin, QUARTER_PI_SQUARED),
    Fit(
        "COS",
        "cos(x) = 1 - x²/2 + x⁴ P(x²)",
        lambda z: (cos(sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z * z / cos(sqrt(z)),
        (0, QUARTER_PI_SQUARED),
    ),
    odd_series("ARCSIN", asin, 0.25),
    odd_series("ARCTAN", atan, 0.25),
    Fit("ERF", "erf(x) = x + x P(x²), up to 1", lambda z: erf(sqrt(z)) / sqrt(z) - 1, lambda z: 1, (0, 1)),
]


def erfc_fit(end: float) -> Fit:
    doc = "erfc(x) = exp(P(x - 1)), from 1 until erf(x) rounds to 1"
    return Fit("ERFC", doc, lambda t: log(erfc(t + 1)), lambda t: erfc(t + 1) + 50 * erfc(end), (0, end - 1))


IN_FLOAT64 = {
    33: Fit(
        "SHORT_EXP2",
        "2ˣ = 1 + x P(x), to round to `f32`",
        lambda x: (2**x - 1) / x,
        lambda x: (abs(x) + 1e-2) / 2**x,
        (-0.5, 0.5),
    ),
    36: Fit(
        "SHORT_LOG",
        "log((1 + s) / (1 - s)) = s P(s²), to round to `f32`",
        lambda z: 2 * atanh(sqrt(z)) / sqrt(z),
        lambda z: 0.5,
        (0, LOG_RATIO_SQUARED),
    ),
    64: Fit(
        "LONG_LOG",
        "log((1 + s) / (1 - s)) = 2s + 2s³/3 + s⁵ P(s²), to 64 bits",
        lambda z: (2 * atanh(sqrt(z)) / sqrt(z) - 2 - 2 * z / 3) / z**2,
        lambda z: z * z / 2,
        (0, LOG_RATIO_SQUARED),
    ),
}


def main() -> None:
    print("//! Minimax polynomials, highest power first. Written by `fit.py`: edit that, not this.\n")
    print("/// The polynomials that each float type has to its own precision.")
    print("pub trait Coefficients: Sized + 'static {")
    for fit in [*FOR_EACH_TYPE, erfc_fit(4)]:
        print(f"/// {fit.doc}\nconst {fit.name}: &[Self];")
    print("}")
    for kind, bits, erf_is_one in [("f32", 26, 4), ("f64", 56, 6)]:
        print(f"\nimpl Coefficients for {kind} {{")
        for fit in [*FOR_EACH_TYPE, erfc_fit(erf_is_one)]:
            print(table(fit, kind, bits))
        print("}")
    for bits, fit in IN_FLOAT64.items():
        print(f"\n/// {fit.doc}\npub {table(fit, 'f64', bits)}")


if __name__ == "__main__":
    main()
