"""Showing and saving any kind of result: figures, tables and their folder. No torch."""
