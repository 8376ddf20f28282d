"""One tensor: its histogram over the quantizer's levels, its channels, and all of its values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rich.text import Text

from lpt.analysis.tensors import Histogram, Levels, histogram, largest_by_channel, levels_of
from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.text import counted, format_number, percent
from lpt.graph.types import format_shape
from lptviz.draw.charts import channel_lines, histogram_lines
from lptviz.tui.background import REPORTED, Task, explained
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.inspector import port_label
from lptviz.tui.panes.lines import padded, plain, wrap
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.rows import MAX_LISTED
from lptviz.tui.state import State

_MAX_CHAIN = 8
_FEWEST_CHARTED = 9
"""Values. Fewer are simply read."""


class Source(NamedTuple):
    """A tensor, as a node reads or gives it."""

    label: str
    tensor: Tensor
    consumer: Node | None = None
    channel: int | None = None
    """The one to begin at."""
    remark: str = ""


class _Read(NamedTuple):
    array: Array
    levels: Levels | None
    whole: Histogram
    axis: int | None
    bars: Array | None
    """One number for each channel."""
    bars_are: str


def _read(graph: Graph, source: Source, array: Array) -> _Read:
    levels = levels_of(graph, source.tensor, source.consumer)
    long_axes = [axis for axis, length in enumerate(array.shape) if length > 1]
    axis = levels.channel_axis(array.ndim) if levels else None
    whole = histogram(array, levels)
    if not (long_axes and array.size):
        return _Read(array, levels, whole, None, None, "")
    if levels and levels.scale is not None and axis is not None and levels.scale.size > 1:
        scale = levels.scale.reshape((1,) * (array.ndim - levels.scale.ndim) + levels.scale.shape)
        bars = largest_by_channel(scale, axis)
        name = "scale" if bars.size == scale.size else "largest scale"
        return _Read(array, levels, whole, axis, bars, name)
    if source.tensor.constant or len(long_axes) == 1:
        axis = long_axes[0]
    else:  # An image has its channels second, and a sequence last.
        axis = 1 if array.ndim > 3 and 1 in long_axes else long_axes[-1]
    bars = largest_by_channel(array, axis)
    if len(long_axes) == 1:
        return _Read(array, levels, whole, axis, bars, "value")
    return _Read(array, levels, whole, axis, np.abs(bars), "largest magnitude")


class TensorPage(Page):
    """The charts stay in place while the values scroll beneath them."""

    KEYS = "tensor"

    def __init__(
        self, state: State, sources: Sequence[Source], index: int, sample: int = 0
    ) -> None:
        self.sources, self.index, self.sample = sources, index, sample
        self.source = source = sources[index]
        super().__init__(state, source.label)
        self._graph = state.session.graph
        self._read: _Read | None = None
        self._failure = ""
        self._channel = source.channel
        self._of_channel: tuple[int | None, Histogram | None] = None, None
        self._first = 0
        """The flat index of the first value in sight."""
        self._marked: int | None = None
        self._per_line = self._lines = 1

    async def fill(self) -> None:
        tensor, run = self.source.tensor, self.session.run

        def work() -> _Read:
            constant = tensor.constant
            array = constant.array if constant else run.activation(self._graph, tensor, self.sample)
            return _read(self._graph, self.source, array)

        try:
            self._read = self._read or await Task(work).result()
        except REPORTED as error:
            self._failure = explained(error)
        self.step_channel(0)

    def scroll(self, by: int) -> bool:
        is_page = abs(by) >= self.height
        self._first += (by * self._lines // self.height if is_page else by) * self._per_line
        return True

    def step_channel(self, by: int) -> None:
        """Choose another channel, and go to its first value. Past either end, all are shown."""
        read = self._read
        if read is None or read.axis is None:
            return
        choices = read.array.shape[read.axis] + 1
        place = (by + (0 if self._channel is None else self._channel + 1)) % choices
        self._channel = place - 1 if place else None
        self._first = (self._channel or 0) * math.prod(read.array.shape[read.axis + 1 :])

    def go_to(self, indices: Sequence[int]) -> None:
        """Go to a channel, given one number, or to a value, given one for each axis."""
        read = self._read
        if read is None:
            return
        shape = read.array.shape
        lengths = (shape[read.axis],) if len(indices) == 1 and read.axis is not None else shape
        if len(indices) != len(lengths) or any(map(int.__ge__, indices, lengths)):
            raise ModelError(f"{list(indices)} is no channel or index of {format_shape(shape)}")
        if len(indices) == 1 and read.axis is not None:
            self._channel = indices[0]
            self.step_channel(0)
        else:
            self._first = self._marked = int(np.ravel_multi_index(tuple(indices), shape))

    def entries(self) -> list[Entry]:
        palette, read, width = self.palette, self._read, self.width - 2
        if read is None:
            return [self.aside(self._failure or "Working out the values…")]
        shown = self._shown(read)
        lines = wrap(self._facts(read, shown), width)
        if self.source.remark:
            lines[:0] = wrap(plain(self.source.remark, palette.removed), width, "✗ ")
        is_charted = read.array.size >= _FEWEST_CHARTED and (
            read.levels or read.bars_are != "value"
        )
        charts = int(bool(is_charted)) + (read.bars is not None)
        has_gaps = self.height >= 30
        # Each chart has a title and an axis. Together they take up to two thirds of the page.
        tall = min((self.height * 2 // 3 - len(lines)) // max(charts, 1) - 2 - has_gaps, 8)
        gap = [Text()] if has_gaps else []
        if is_charted and tall > 0:
            lines += [*gap, *self._histogram(read, shown, width, tall)]
        if read.bars is not None and tall > 0:
            chart = channel_lines(read.bars, self._channel, width, tall, palette)
            lines += [*gap, self._channel_title(read, read.bars), *chart]
        lines += gap
        lines += self._values(read, width, max(self.height - len(lines) - 1, 1))
        return [Entry(padded(line, width)) for line in lines]

    def _shown(self, read: _Read) -> Histogram:
        """The histogram of the chosen channel, or else of the whole tensor."""
        channel, axis, levels = self._channel, read.axis, read.levels
        if channel is None or axis is None or read.bars_are == "value":
            return read.whole

        def part(array: Array) -> Array:
            whole = np.broadcast_to(array, read.array.shape)
            return np.asarray(np.moveaxis(whole, axis, 0)[channel])

        if self._of_channel[0] != channel or self._of_channel[1] is None:
            levels = levels and levels._replace(first=part(levels.first), last=part(levels.last))
            self._of_channel = channel, histogram(part(read.array), levels)
        return self._of_channel[1] or read.whole

    def _title(self, title: str, *remarks: str | tuple[str, str]) -> Text:
        rest = Text.assemble("  ", *remarks, style=self.palette.muted)
        return Text.assemble((title, f"bold {self.palette.focus}"), rest)

    def _facts(self, read: _Read, shown: Histogram) -> Text:
        tensor, palette, samples = self.source.tensor, self.palette, self.state.setup.samples
        text = Text.assemble(
            plain(f"{tensor.type} {format_shape(read.array.shape)}", palette.of_type(tensor.type))
        )
        if samples and len(samples) > 1 and not tensor.constant:
            text.append(f"  sample {self.sample + 1} of {len(samples):,}", palette.muted)
        if shown is not read.whole:
            text.append(f"  channel {self._channel}:", palette.focus)
        if read.array.size > 1:
            text.append(f"  {format_number(shown.least)} … {format_number(shown.greatest)}")
            text.append(f"  mean {format_number(shown.mean)}", palette.muted)
        if shown.not_finite:
            text.append(f"  {shown.not_finite:,} not finite", palette.removed)
        return text

    def _histogram(self, read: _Read, shown: Histogram, width: int, tall: int) -> list[Text]:
        levels, clipped = read.levels, shown.below + shown.above
        ends = format_number(shown.least), format_number(shown.greatest)
        title = self._title("Histogram", "no quantizer is next to it; heights are √count")
        if levels:
            is_uniform = np.ptp(levels.first) == np.ptp(levels.last) == 0
            first, last = (format_number(each.flat[0]) for each in (levels.first, levels.last))
            ends = (first, last) if is_uniform else ("each channel's first level", "its last")
            used = (
                f"{np.count_nonzero(shown.counts)} of "
                if levels.number == len(shown.counts)
                else ""
            )
            share = percent(clipped / max(clipped + int(shown.counts.sum()), 1))
            title = self._title(
                "Histogram",
                f"{used}{levels.number:,} levels{' used' if used else ''}, ",
                (f"{clipped:,} clipped ({share})", self.palette.removed)
                if clipped
                else "none clipped",
                "; heights are √count",
            )
        return [title, *histogram_lines(shown, ends, width, tall, self.palette)]

    def _channel_title(self, read: _Read, bars: Array) -> Text:
        about = f"{counted(len(bars), 'channel')} on axis {read.axis}, "
        told = f"{format_number(bars.min())} … {format_number(bars.max())}", self.palette.muted
        if self._channel is not None:
            told = (
                f"channel {self._channel}: {format_number(bars[self._channel])}",
                self.palette.text,
            )
        return self._title(f"{read.bars_are.capitalize()} by channel", about, told)

    def _values(self, read: _Read, width: int, height: int) -> list[Text]:
        """A title, and as many values as fit, each line after the index of its first."""
        array, palette = read.array, self.palette
        shape = array.shape or (1,)
        is_whole = array.dtype.kind != "f"
        ends = (format_number(each) for each in (read.whole.least, read.whole.greatest))
        cell = 1 + (max(map(len, ends)) if is_whole else len("−1.2345e−05"))
        digits = [len(str(length - 1)) for length in shape]
        fit = max((width - sum(digits) - len(digits) - 2) // cell, 1)
        # Lines hold whole rows of the last axes where they can, so that the columns mean something.
        block = (
            max(n for axis in range(len(shape) + 1) if (n := math.prod(shape[axis:])) <= fit) or 1
        )
        across = next((n for n in shape[::-1] if n * block > fit), 0) if block == 1 else 0
        per_line = fit // block * block
        per_line = next(
            (n for n in range(fit, fit // 2, -1) if across and not across % n), per_line
        )
        last_line = max(-(-array.size // per_line) - height, 0)
        self._per_line, self._lines = per_line, height
        self._first = max(min(self._first // per_line, last_line), 0) * per_line
        stop = min(self._first + height * per_line, array.size)
        values = array.flat[self._first : stop].tolist()
        stride = math.prod(shape[(read.axis or 0) + 1 :])
        lines = [
            self._title("Values", f"{min(self._first + 1, stop):,} to {stop:,} of {array.size:,}")
        ]
        for at, value in enumerate(values, self._first):
            if not at % per_line:
                index = zip(np.unravel_index(at, shape), digits, strict=True)
                lines.append(
                    Text.assemble((f"[{' '.join(f'{n:>{d}}' for n, d in index)}]", palette.muted))
                )
            is_chosen = at // stride % shape[read.axis or 0] == self._channel
            style = (
                "reverse" if at == self._marked else f"bold {palette.focus}" if is_chosen else ""
            )
            text = str(int(value)).replace("-", "−") if is_whole else format_number(value)
            lines[-1].append(" " * max(cell - len(text), 1)).append(text, style)
        return lines


def sources_of(graph: Graph, nodes: Sequence[Node], has_samples: bool) -> list[Source]:
    """The tensors of these nodes whose values can be had: constants, and with samples all."""
    found: dict[Tensor, Source] = {}
    for node in nodes:
        for port, tensor in enumerate(node.inputs[:MAX_LISTED]):
            found.setdefault(
                tensor, Source(f"{port_label(node, port)} of {node.name}", tensor, node)
            )
            for source in _stored(graph, found[tensor]):
                found.setdefault(source.tensor, source)
        for tensor in node.outputs[:MAX_LISTED]:
            found.setdefault(tensor, Source(f"output of {node.name}", tensor))
    return [
        source
        for tensor, source in found.items()
        if (tensor.constant.known if tensor.constant else has_samples)
    ]


def _stored(graph: Graph, source: Source) -> Iterator[Source]:
    """The constants that a computed one is made of: the data last, after its scales and bounds."""
    tensor, consumer = source.tensor, None
    for _ in range(_MAX_CHAIN):
        if not (tensor.constant and (node := graph.producer(tensor)) and node.inputs):
            break
        for port, each in enumerate(node.inputs[1:MAX_LISTED], 1):
            yield Source(f"{port_label(node, port)} of {node.name}", each, node)
        tensor, consumer = node.inputs[0], node
    if consumer:
        yield Source(f"{source.label}, as stored", tensor, consumer)
