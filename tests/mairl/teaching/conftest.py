import pytest

import mairl


@pytest.fixture(scope="session")
def awkward():
    """The grudge game, under names that mean something in one format or another."""
    data = mairl.dumps(mairl.catalog.grudge(temptation=9).replace(title="TITLE"), "json")
    names = {
        "TITLE": r"50% of $x$ <script> #1 \\input{z}",
        "trust": "a_b & <c>",
        "feud": "$x^2$ | `é` *中* {",
        "row": "1. _p_ [q](r)",
        "col": "</td> -- ~",
        "defect": r"\\end\n```",
    }
    for plain, name in names.items():
        data = data.replace(f'"{plain}"', f'"{name}"')
    return mairl.loads(data.replace("patience", "γ").replace("temptation", "t_1"), "json")
