import sys

from mairl.cli import main

sys.exit(main())
