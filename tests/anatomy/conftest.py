import cv2
import numpy as np
import pytest

from woodlib.simulate import Traits, draw_section


@pytest.fixture(scope="session")
def section():
    """A simulated grey section, 1.8 mm square, and its mask."""

    def draw(resolution=4, plane="transverse", **traits):
        size = round(1800 / resolution)
        rgb, mask = draw_section(Traits(**traits), plane, size=size, resolution=resolution, seed=3)
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), mask

    return draw


@pytest.fixture(scope="session")
def drawn():
    """White ovals (x, y, width, height in µm) among fibres, with 5 dark rays a mm, at 4 µm/px."""

    def draw(ovals, lines=(), side=2000):
        y, x = np.mgrid[:side:2, :side:2]
        image = 120 + 30 * np.sin(y / 3.1 + 2 * np.sin(x / 2.7))
        image[x % 200 // 20 == 1] = 70
        image = image.astype(np.uint8)
        for margin, level in ((8, 60), (0, 235)):
            for across, down, width, height in ovals:
                size = (width + margin) / 2 - 1, (height + margin) / 2 - 1
                cv2.ellipse(image, ((across / 2, down / 2), size, 0), level, cv2.FILLED)
        for start, end, level in lines:
            cv2.line(image, np.floor_divide(start, 2), np.floor_divide(end, 2), level, 2)
        return cv2.resize(cv2.GaussianBlur(image, (0, 0), 1), None, fx=0.5, fy=0.5)

    return draw
