from .symbolic import Condition as Condition
from .symbolic import Conditions as Conditions
from .symbolic import conditions as conditions
