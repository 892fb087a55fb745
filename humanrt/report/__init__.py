"""`Result`: built from scoring, drawn as figures, saved as a folder with a page. No torch."""

from .result import Result, load_result

__all__ = ["Result", "load_result"]
