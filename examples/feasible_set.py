"""What do two towns' habits say about the payoffs of a prisoner's dilemma?

Run it with `python examples/feasible_set.py`.
"""

from pathlib import Path

import mairl
from mairl.feasible import priors

text = Path(__file__).with_name("grudge.toml").read_text(encoding="utf-8")
text = text.replace("[1, 1]", '["feud_pay", "feud_pay"]').replace("= 5", "= 5, feud_pay = 1")
patient_town = mairl.loads(text)
hasty_town = patient_town.at(patience="1/2")
unknown = ["temptation", "feud_pay"]

print("A patient town keeps the grudge rule. Assume that defecting tempts (temptation >= 3).")
tempting = priors.parameter_bounds({"temptation": (3, None)})
one = mairl.feasible_set(patient_town, unknown=unknown, prior=tempting)
print(one.ranges(), one.vertices(), sep="\n")

print("\nWould every such reward keep the rule in a hasty town?")
hasty = mairl.feasible_set(hasty_town, unknown=unknown)
print(one.issubset(hasty))
print(one.worst_gap(hasty_town.policy, game=hasty_town.game))

print("\nThe hasty town is seen to keep it too, so the set shrinks.")
both = one & hasty
print(both.ranges(), both.vertices(), sep="\n")

print("\nA colleague holds that temptation is at least 5, and that a feud pays at least 2.")
belief = priors.parameter_bounds({"temptation": (5, None), "feud_pay": (2, None)})
print("The first town alone allows that:", not one.given(belief).is_empty)
conflict = both.given(belief).conflict()
print(conflict)
print(mairl.check(conflict.certificate))
