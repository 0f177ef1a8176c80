"""Forensic comparison of the periodic marks that paper machines leave in paper."""

__version__ = "0.1.0"
