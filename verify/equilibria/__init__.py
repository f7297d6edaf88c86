"""Exact equilibria: floats may propose or, with a proven error bound, rule out."""
