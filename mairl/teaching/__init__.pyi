from .exercises import grade as grade
from .explanations import explain as explain
from .formats import Explanation as Explanation
from .symbolic import Condition as Condition
from .symbolic import Conditions as Conditions
from .symbolic import conditions as conditions
