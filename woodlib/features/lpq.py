"""Local phase quantization (Ojansivu and Heikkilä, 2008).

Around each pixel, four low-frequency Fourier coefficients of a small window are taken. The signs
of their real and imaginary parts make an 8-bit code, and the histogram of codes is the feature.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from woodlib.compiled import compiled
from woodlib.errors import WoodlibError

NEIGHBOUR_CORRELATION = 0.9
# A response counts as zero up to TOLERANCE × window area × the image's largest magnitude. That is
# just above float32 rounding, so a flat patch gets code 0 whatever the dtype.
TOLERANCE = 2e-7


def lpq(image: ArrayLike, window: int = 3, decorrelate: bool = True) -> np.ndarray:
    """The histogram of `lpq_codes`: 256 bins that sum to 1.

    >>> histogram = lpq(np.random.default_rng(0).random((64, 64)))
    >>> histogram.shape, round(float(histogram.sum()), 6)
    ((256,), 1.0)
    """
    codes = lpq_codes(image, window, decorrelate)
    return _count(codes.ravel()).sum(axis=0) / codes.size


def lpq_codes(image: ArrayLike, window: int = 3, decorrelate: bool = True) -> np.ndarray:
    """The uint8 code of each pixel whose whole window lies in the grey `image`.

    `window` is the odd side of the window. With `decorrelate`, the eight responses are first
    turned so that their signs are close to independent.

    >>> lpq_codes(np.ones((4, 5)))
    array([[0, 0, 0],
           [0, 0, 0]], dtype=uint8)
    """
    pixels = np.ascontiguousarray(image, dtype=np.float32)
    if not isinstance(window, int | np.integer) or window < 3 or window % 2 == 0:
        raise WoodlibError(f"The LPQ window must be an odd number from 3 up, not {window!r}.")
    if pixels.ndim != 2:
        raise WoodlibError(f"LPQ needs a 2-D grey image, not shape {pixels.shape}. Use read_image.")
    if min(pixels.shape) < window:
        raise WoodlibError(
            f"An image of {pixels.shape[1]} × {pixels.shape[0]} pixels is smaller than the LPQ "
            f"window of {window}. Use a larger image or a smaller window."
        )
    largest = max(pixels.max(), -pixels.min())
    if not np.isfinite(largest):
        raise WoodlibError("The image holds NaN or infinite values. Replace them first.")
    angles = 2 * np.pi * np.arange(1, window // 2 + 1) / window
    turn = decorrelation(window) if decorrelate else np.eye(8)
    # Even and odd kernels are uncorrelated, so each bit mixes only real or only imaginary parts.
    order = np.argsort(np.abs(turn[:, 1::2]).max(axis=1) > 0.1, kind="stable")
    weights = np.vstack([turn[order[:4], 0::2], turn[order[4:], 1::2]])
    codes = np.empty([side - window + 1 for side in pixels.shape], np.uint8)
    # As tuples, the weights have a length that is known when the loop is compiled. That lets the
    # compiler unroll the window and work on many pixels at once.
    _fill_codes(
        pixels,
        tuple(np.cos(angles).astype(np.float32)),
        tuple(np.sin(angles).astype(np.float32)),
        tuple(map(tuple, weights.astype(np.float32))),
        tuple((2**order).astype(np.float32)),
        np.float32(TOLERANCE * window**2 * largest),
        codes,
    )
    return codes


def kernels(window: int) -> np.ndarray:
    """The eight real kernels: real and imaginary part of each of the four frequencies."""
    flat = np.ones(window)
    wave = np.exp(-2j * np.pi * (np.arange(window) - window // 2) / window)
    pairs = [(flat, wave), (wave, flat), (wave, wave), (wave, wave.conj())]
    return np.array([part(np.outer(*pair)) for pair in pairs for part in (np.real, np.imag)])


@cache
def decorrelation(window: int) -> np.ndarray:
    """The 8 × 8 matrix that decorrelates the responses, for pixels that resemble neighbours."""
    y, x = np.indices((window, window)).reshape(2, -1)
    covariance = NEIGHBOUR_CORRELATION ** np.hypot(y[:, None] - y, x[:, None] - x)
    # Slightly unequal scales part the equal singular values, so that the vectors are unique.
    rows = (1 + 1e-6 * np.arange(7, -1, -1))[:, None] * kernels(window).reshape(8, -1)
    vectors = np.linalg.svd(rows @ covariance @ rows.T)[2]
    # LAPACK builds differ in sign. Make the largest entry positive: the first, among near-equals.
    sizes = np.abs(vectors)
    leading = np.argmax(sizes > 0.999 * sizes.max(axis=1, keepdims=True), axis=1)
    return vectors * np.sign(vectors[np.arange(8), leading])[:, None]


@compiled
def _fill_codes(
    image: np.ndarray,
    cosines: tuple[float, ...],
    sines: tuple[float, ...],
    weights: tuple[tuple[float, ...], ...],
    bits: tuple[float, ...],
    tolerance: float,
    codes: np.ndarray,
) -> None:
    """The kernels are separable: filter down the columns, then along the row, one row at a time.

    Each direction has three filters: the sum `s`, the even (cosine) part `e` and the odd (sine)
    part `o`. `eo` is `e` down the columns, then `o` along the row.
    """
    radius = len(cosines)
    width = image.shape[1]
    sums, evens, odds = np.empty(width, "f4"), np.empty(width, "f4"), np.empty(width, "f4")
    zero = np.float32(0)
    for y in range(codes.shape[0]):
        rows = image[y : y + 2 * radius + 1]
        for x in range(width):
            centre = rows[radius, x]
            s, e, o = centre, zero, zero
            for k in range(radius):
                after, before = rows[radius + 1 + k, x], rows[radius - 1 - k, x]
                s += after + before
                # The cosines sum to zero, so taking the centre off changes only the rounding.
                e += cosines[k] * (after + before - (centre + centre))
                o += sines[k] * (after - before)
            sums[x], evens[x], odds[x] = s, e, o
        for x in range(codes.shape[1]):
            s, e, o = sums[x + radius], evens[x + radius], odds[x + radius]
            se, so, es, ee, eo, os, oe, oo = zero, zero, e, e, zero, o, o, zero
            for k in range(radius):
                right, left = np.uintp(x + radius + 1 + k), np.uintp(x + radius - 1 - k)
                se += cosines[k] * (sums[right] + sums[left] - (s + s))
                so += sines[k] * (sums[right] - sums[left])
                es += evens[right] + evens[left]
                ee += cosines[k] * (evens[right] + evens[left])
                eo += sines[k] * (evens[right] - evens[left])
                os += odds[right] + odds[left]
                oe += cosines[k] * (odds[right] + odds[left])
                oo += sines[k] * (odds[right] - odds[left])
            code = zero  # a float until the end: narrowing each bit to a byte is slow
            for k in range(4):
                u, v = weights[k], weights[4 + k]
                real = u[0] * se + u[1] * es + u[2] * (ee - oo) + u[3] * (ee + oo)
                imaginary = v[0] * so + v[1] * os + v[2] * (oe + eo) + v[3] * (oe - eo)
                code += bits[k] if real > tolerance else zero
                code += bits[4 + k] if imaginary > tolerance else zero
            codes[y, x] = np.int32(code)


@compiled
def _count(codes: np.ndarray) -> np.ndarray:
    """As `np.bincount`, which would first copy the codes to 64 bits, but in four tallies.

    Neighbours often share a code, and in one tally they would wait for each other.
    """
    counts = np.zeros((4, 256), np.int64)
    for i in range(codes.size):
        counts[i & 3, codes[i]] += 1
    return counts
