"""Finding the rays: long lines that no cross-wall breaks, and that are often darker than fibres.

Lengths are in working pixels.
"""

import cv2
import numpy as np

ROW = 8  # rays change slowly along their length, so this many rows are averaged into one
SHORTEST = 16  # averaged rows: half a millimetre
BROAD = 31  # a ray wider than this is not a line, but a zone
EVIDENCE = 0.34


def ray_lean(even: np.ndarray) -> float:
    """By how many degrees the rays lean clockwise from the vertical: -90 to 90.

    Rays and the files of cells between them draw a streak in the spectrum. Rings and bands of
    parenchyma wander, so theirs is faint, though they can outvote the rays in a mean gradient.
    """
    side = min(*even.shape, 640) // 4 * 2
    middle = ((even.shape[1] - 1) / 2, (even.shape[0] - 1) / 2)
    patch = cv2.getRectSubPix(even, (2 * side, 2 * side), middle)
    patch = cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    patch = (patch - patch.mean()) * cv2.createHanningWindow((side, side), cv2.CV_32F)
    spectrum = np.fft.fftshift(
        cv2.magnitude(*cv2.split(cv2.dft(patch, None, cv2.DFT_COMPLEX_OUTPUT)))
    )
    polar = cv2.warpPolar(spectrum, (50, 360), (side / 2, side / 2), side / 2, cv2.INTER_LINEAR)
    waves = polar[:, 8:45] + 1e-6  # from 200 down to 35 µm, and each length gets one vote
    votes = cv2.GaussianBlur((waves / waves.mean(axis=0)).mean(axis=1, keepdims=True), (0, 0), 6)
    return float(votes[90:270].argmax() - 90)


def find_rays(even: np.ndarray, lumens: np.ndarray, lean: float) -> tuple[np.ndarray, float]:
    """A mask of the rays, and how many a tangential line meets in one pixel."""
    turn, size = _upright(even.shape, lean)
    upright = cv2.warpAffine(even, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    # 0 is outside the image, 1 a vessel's lumen, and 2 the tissue that may be ray.
    kinds = cv2.warpAffine(2 - lumens.view(np.uint8), turn, size, flags=cv2.INTER_NEAREST)
    kinds = kinds.reshape(-1, ROW, size[0]).min(axis=1)
    cross_walls = _averaged(cv2.convertScaleAbs(cv2.Sobel(upright, cv2.CV_16S, 0, 2)))
    lines = _lines(cross_walls, _averaged(upright), kinds == 2)
    rays = (lines | _broad_zones(cross_walls, kinds == 2)) & (kinds > 0)
    crossings = (rays[:, 1:] & ~rays[:, :-1] & (kinds[:, :-1] > 0)).sum()
    mask = cv2.resize(rays.view(np.uint8), size)
    mask = cv2.warpAffine(mask, turn, even.shape[::-1], flags=cv2.WARP_INVERSE_MAP)
    return (mask > 0) & ~lumens, float(crossings / np.count_nonzero(kinds))


def _upright(shape: tuple[int, ...], lean: float) -> tuple[np.ndarray, tuple[int, int]]:
    """The turn that sets the rays upright, and the size that then holds the whole image."""
    size = np.array(shape[::-1])
    # Turning blurs the cross-walls, so a slight lean is left for `_lines` to follow.
    square = 90 * round(lean / 90)
    turn = cv2.getRotationMatrix2D((0, 0), square if abs(lean - square) < 3 else lean, 1)
    width, height = np.rint(np.abs(turn[:, :2]) @ size).astype(int)
    turn[:, 2] = np.array([width - 1, height - 1]) / 2 - turn[:, :2] @ (size - 1) / 2
    return turn, (int(width), int(height - height % ROW))


def _averaged(image: np.ndarray) -> np.ndarray:
    return image.reshape(-1, ROW, image.shape[1]).sum(axis=1, dtype=np.float32) / ROW


def _lines(cross_walls: np.ndarray, grey: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    weight = cv2.blur(tissue.astype(np.float32), (61, 3)) + 1e-3

    def nearby(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values * tissue, (61, 3)).clip(0) / weight

    smoothness = 1 - cross_walls / (nearby(cross_walls) + 1)
    darkness = nearby(grey) - grey
    darkness /= np.sqrt(nearby(darkness**2)) + 2
    contrast = np.maximum(darkness, -darkness - 0.6).clip(max=2)  # pale lines count, but for less
    evidence = smoothness.clip(-1, 1) + 0.3 * contrast
    evidence = cv2.GaussianBlur(np.where(tissue, evidence, np.float32(-0.3)), (7, 1), 1)
    # Rays bend round vessels, so each pixel takes the best of several slopes.
    slopes = np.linspace(-1, 1, 7, dtype=np.float32)
    along = np.max([cv2.filter2D(evidence, -1, _stroke(s)) - 0.04 * abs(s) for s in slopes], axis=0)
    # Thick-walled fibres are smooth and dark too, but in patches. An opening finds those.
    along -= cv2.morphologyEx(along, cv2.MORPH_OPEN, np.ones((1, BROAD), np.uint8)).clip(-0.1)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((along > EVIDENCE).view(np.uint8))
    long = boxes[:, cv2.CC_STAT_HEIGHT] >= min(SHORTEST, len(grey) // 2)
    return long[labels] & (labels > 0)


def _stroke(slope: float) -> np.ndarray:
    """A kernel that averages along a line, about 250 µm each way."""
    y, x = np.mgrid[-8:9, -8:9]
    stroke = (1 - np.abs(x - slope * y)).clip(0) * np.exp(-(y**2) / 32)
    return (stroke / stroke.sum()).astype(np.float32)


def _broad_zones(cross_walls: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """The broad rays of oaks: over a millimetre long, with no band of parenchyma across them."""
    usual = np.median(cross_walls[tissue]) if tissue.any() else 0
    smooth = (cv2.blur(cross_walls, (15, 3)) < 0.7 * usual) & tissue
    box = np.ones((41, BROAD - 10), np.uint8)
    zones = cv2.morphologyEx(smooth.view(np.uint8), cv2.MORPH_OPEN, box, borderValue=0)
    return cv2.dilate(zones, np.ones((1, 9), np.uint8)) > 0
