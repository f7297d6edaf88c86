"""Equilibrium conditions as formulas in the parameters of a game."""
