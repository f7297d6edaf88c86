from .choosing import KINDS as KINDS
from .choosing import plot as plot
