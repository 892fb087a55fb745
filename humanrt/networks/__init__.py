"""The B family, timm's networks and users' modules, behind one `Network`."""

from .load import load_model
from .network import Network

__all__ = ["Network", "load_model"]
