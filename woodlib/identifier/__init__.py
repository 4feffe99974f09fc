"""An identifier that is trained once, saved, and pointed at new images."""

from woodlib.identifier.answer import Answer
from woodlib.identifier.model import Identifier

__all__ = ["Answer", "Identifier"]
