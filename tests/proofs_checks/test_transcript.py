from random import Random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from proofs_checks.strategies import problems, transcript


def test_each_player_state_and_action_can_be_taken_out_and_the_rest_stays():
    seen = []

    @settings(database=None)
    @given(st.integers(0, 999), problems(reward="general", start=True), st.integers(0, 999))
    def note(before, problem, after):
        seen.append((before, problem.reward.floats.tolist(), after))

    read = note.hypothesis.fuzz_one_input
    two_players_and_states, actions_2_by_3 = bytes([1, 1]), bytes([1, 2])
    with transcript.recording() as entries:
        used = read(b"\3\3" + two_players_and_states + actions_2_by_3 + Random(0).randbytes(999))
    before, reward, after = seen.pop()
    for smaller in transcript.smaller_cases(used, entries):
        read(smaller)

    reward = np.array(reward)
    parts = [np.delete(reward, k, axis) for axis in (1, 2, 3) for k in range(reward.shape[axis])]
    parts += [reward[1:, :, action] for action in range(2)]
    parts += [reward[:1, :, :, action] for action in range(3)]
    assert sorted(map(repr, seen)) == sorted(repr((before, p.tolist(), after)) for p in parts)
