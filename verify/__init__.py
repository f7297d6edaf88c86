"""The exact half of mairl: floats may propose an answer here, but only rationals decide one."""

PART_OF_MAIRL = True  # other packages are also imported as `verify`; mairl looks for this mark
