from .log import Log as Log
from .log import Tally as Tally
from .reader import read_log as read_log
from .simulation import simulate as simulate
