from . import nash_q as nash_q
from .dispatch import equilibria as equilibria
from .results import Equilibria as Equilibria
from .results import Equilibrium as Equilibrium
from .results import certified as certified
