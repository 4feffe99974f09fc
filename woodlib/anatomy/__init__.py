"""Measuring a transverse micrograph: its vessels and rays, and their IAWA characters."""

from woodlib.anatomy.characters import Vessels, iawa_numbers
from woodlib.anatomy.measurement import Anatomy, measure

__all__ = ["Anatomy", "Vessels", "iawa_numbers", "measure"]
