"""Figures, HTML and every sentence of interpretation."""
