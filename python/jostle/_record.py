"""What results and paths have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _core
from ._extras import require
from ._request import keywords_of
from ._types import Counts, FilePath, Floats

if TYPE_CHECKING:
    import pandas

Entry = TypeVar("Entry")


class Named(dict[str, Entry]):
    """A dict whose KeyError lists the names that there are."""

    def __missing__(self, name: str) -> Entry:
        raise KeyError(f"there is no {name!r}; there {'is ' + ', '.join(self) if self else 'are none'}")


class Record(ABC, Generic[Entry]):
    """Observables over the cells of a sweep and the recorded steps. The arrays are read-only views, not copies."""

    _native: _core.Result | _core.Paths

    @property
    @abstractmethod
    def observables(self) -> dict[str, Entry]:
        """By name, in the study's order. Indexing this object itself gives the same."""

    @cached_property
    def _groups(self) -> dict[str, dict[str, dict[str, Any]]]:
        """The library's arrays, by group, entry and field."""
        groups: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        for group, entry, field, _, _, values in self._native.arrays():
            groups[group].setdefault(entry, {})[field] = values
        return groups

    def __getitem__(self, name: str) -> Entry:
        return self.observables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.observables)

    @property
    def steps(self) -> Counts:
        """`(rows,)`: the number of updates made at each row."""
        return self._native.steps

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis of the sweep: none without a sweep, and one with `zip`."""
        return tuple(self._native.study.shape)

    @property
    def axes(self) -> dict[str, Floats]:
        """The values of each swept setting, in the order of the arrays' axes."""
        return Named({axis.name: axis.values for axis in self._native.study.sweep})

    @property
    def study(self) -> dict[str, Any]:
        """The keywords that give these bytes again, defaults included: `jostle.simulate(**r.study)`."""
        return keywords_of(self._native.study)

    def save(self, path: FilePath) -> None:
        """Writes the command's .json, .csv, .npz, .txt or .svg file. Further CSV tables go beside it."""
        self._native.save(os.fspath(path))

    def to_json(self) -> str:
        """The text of the .json file. Equal runs give equal text."""
        return self._native.to_json()

    def _frame(self, table: str) -> pandas.DataFrame:
        require("pandas")
        import pandas

        columns = self._native.columns(table)
        if not columns:
            raise ValueError(
                f"there is no table {table!r}; a sweep, stop or average gives 'cells', named exits give "
                "'exits', and 'histograms', 'densities' and 'correlations' need a study that asks for them"
            )
        # Numbered at first, since two columns may share a name.
        frame = pandas.DataFrame({number: values for number, (_, values) in enumerate(columns)}, copy=False)
        frame.columns = [name for name, _ in columns]
        return frame

    def _heading(self, trajectories: str) -> list[str]:
        lines = [f"<jostle.{type(self).__name__}: {trajectories}, {self.steps[-1]:,} steps, {len(self.steps):,} rows>"]
        if self.shape:
            ranges = (f"{name} ({len(axis)} from {axis[0]:.4g} to {axis[-1]:.4g})" for name, axis in self.axes.items())
            lines.append("sweep: " + (" with " if self._native.study.zip else " by ").join(ranges))
        return lines
