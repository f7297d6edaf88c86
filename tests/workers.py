"""Jobs that worker processes can import."""

import os
import signal


def square_but_die_once(marker, number):
    if number == 5 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number
