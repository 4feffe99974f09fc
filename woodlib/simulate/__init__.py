"""Simulated hardwood: stained sections in three planes, with the tissue under every pixel."""

from woodlib.simulate.canvas import PARTS, TISSUES
from woodlib.simulate.masks import Mask, read_mask
from woodlib.simulate.section import draw_section
from woodlib.simulate.slide import Slide
from woodlib.simulate.traits import Traits, species_traits
from woodlib.simulate.writing import simulate, simulated_collection

__all__ = [
    "PARTS",
    "TISSUES",
    "Mask",
    "Slide",
    "Traits",
    "draw_section",
    "read_mask",
    "simulate",
    "simulated_collection",
    "species_traits",
]
