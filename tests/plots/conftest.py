import matplotlib
import pytest
from matplotlib import pyplot

from woodlib.plots.theme import use_theme


@pytest.fixture(autouse=True)
def theme():
    with matplotlib.rc_context():
        use_theme()
        yield
    pyplot.close("all")
