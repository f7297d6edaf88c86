"""Figures and Markdown tables."""


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def table_line(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table(heads: str, lines: list[str]) -> str:
    names = heads.split(", ")
    return "\n".join([table_line(names), table_line(["---"] * len(names)), *lines])
