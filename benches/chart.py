#!/usr/bin/env python3
"""Draw docs/performance.svg from the race's table in docs/performance.md, where the figures are kept."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| `([\w-]+)` \|[^|]+\|[^|]+\| (\w+) [^|]+\| \**([\d.]+)\** \| ([\d.]+) \|", re.MULTILINE)
LEFT, WIDTH, TOP, STEP = 120, 480, 56, 22


def main() -> None:
    found = ROW.findall((DOCS / "performance.md").read_text())
    rows = sorted(((float(ratio), float(goal), name, peer) for name, peer, ratio, goal in found), reverse=True)
    scale, height = WIDTH / max(max(ratio, goal) for ratio, goal, *_ in rows), TOP + STEP * len(rows) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">Times as fast as the fastest peer, on two cores</text>',
        '<text x="10" y="40" fill="#555">A black tick is the goal. An orange bar misses it.</text>',
    ]
    for number, (ratio, goal, name, peer) in enumerate(rows):
        y, colour = TOP + STEP * number, "#2b7bba" if ratio >= goal else "#e08a2b"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{ratio * scale:.0f}" height="16" fill="{colour}"/>',
            f'<rect x="{LEFT + goal * scale - 1:.0f}" y="{y - 2}" width="2" height="20"/>',
            f'<text x="{LEFT + max(ratio, goal) * scale + 8:.0f}" y="{y + 12}">{ratio:.2f}× {escape(peer)}</text>',
        ]
    (DOCS / "performance.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
