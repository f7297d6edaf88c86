"""The set of rewards under which observed play is an equilibrium, and its exact questions."""
