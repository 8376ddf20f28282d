"""Makes the pictures in docs/images from the real app: python -m docs.screenshots"""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from docs.terminal_svg import to_svg
from tests.corpus import BUILT, SAMPLES
from tests.tui.driver import running

IMAGES = Path(__file__).parent / "images"
_TROUBLE = "not checked", "cannot be evaluated", "could not be tried", "a fault in", "WRONG"


class Shot(NamedTuple):
    title: str
    sample: str | None
    size: tuple[int, int]
    keys: tuple[str, ...] = ()
    rule: str | None = None
    """It opens just before this rule's first step."""
    in_scenes: bool = False


SHOTS = {
    "map": Shot("The map of a transformer", "minilm-qdq-u8.onnx", (120, 38), ("end",)),
    "debugger": Shot(
        "A dequantization passes a MaxPool", "small-network.xml", (132, 41), rule="max-pool"
    ),
    "tensor": Shot(
        "A layer's weights", "small-network.xml", (100, 30), (*"/op:Convolution", "enter", "n", "I")
    ),
    "gallery": Shot("The lessons", None, (100, 24), ("down",) * 3),
    "why": Shot(
        "Why a layer stays float", "find-the-float-layer.json", (100, 22), (*"/conv2", "enter", "w")
    ),
    "report": Shot("The report", "find-the-float-layer.json", (100, 22), ("end", "r")),
    "presentation": Shot(
        "A lesson's scene", "mat-mul.json", (100, 30), ("T", *("right",) * 6), in_scenes=True
    ),
    "staircase": Shot(
        "The first lesson", "fake-quantize.json", (80, 24), ("right",) * 6, in_scenes=True
    ),
}


async def take(shot: Shot) -> str:
    folder = BUILT if shot.sample and shot.sample.endswith(".onnx") else SAMPLES
    model = folder / shot.sample if shot.sample else None
    async with running(model, shot.size, in_scenes=shot.in_scenes) as driver:
        while shot.rule and driver.session.next_step.rule != shot.rule:
            await driver.press("right")
        await driver.press(*shot.keys)
        if trouble := [each for each in _TROUBLE if each in driver.words()]:
            raise RuntimeError(f"{shot.title}: the screen says {trouble[0]!r}")
        return to_svg(driver.strips, shot.title, driver.app.palette.background)


def main() -> None:
    for name in "NO_COLOR", "COLORFGBG":
        os.environ.pop(name, None)
    for name, shot in SHOTS.items():
        (IMAGES / f"{name}.svg").write_text(asyncio.run(take(shot)), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
