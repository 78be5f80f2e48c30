"""Starts the scans of one run, and keeps their states in the store when it ends."""

from __future__ import annotations

import contextlib

from bccheck.index.scan import Scan
from bccheck.index.selection import Selection, without_torchs_headers
from bccheck.index.states import State
from bccheck.index.store import Store
from bccheck.index.tree_reader import TreeReader
from bccheck.index.workers import Work, Workers
from bccheck.readers.options import SourceOptions
from bccheck.trees.tree import Tree

_STATES_OF_A_RUN = 4


class Index:
    """What the scans of one run share, so that a file which both sides have is read once."""

    def __init__(self, work: Work | None = None, folder: str | None = None) -> None:
        """The store is kept in `folder`. With none, it lasts for one run."""
        self._work = work or Work()
        self.may_save = True
        """Otherwise it works on a copy of the store, and so does not hold its lock."""
        self._folder = folder
        self._store: Store | None = None
        self._last_states: dict[str, State] = {}
        self._states: list[State] = []
        self._selections: set[str] = set()
        self._workers: list[Workers] = []

    def scan(
        self,
        tree: Tree,
        selection: Selection,
        options: SourceOptions,
        name: str,
        *,
        with_uses: bool,
    ) -> Scan:
        """`name` says which side or input it is. The store keeps the last state of each."""
        self._store = store = self._store or Store(self._folder, tree.top, self.may_save)
        name = ascii((name, with_uses))
        listing = without_torchs_headers(tree.listing())
        key = selection.key_for(listing)
        self._selections.add(key)
        files = store.remembered(key, lambda: selection.sort(listing))
        reader = TreeReader(tree, files, options, store, self._work, with_uses)
        self._workers.append(reader.workers)
        # Those of a change's two sides stay, as the headers that they have read may serve again.
        if len(self._workers) > 2:
            self._workers.pop(0).stop()
        reader.read_declarations(self._states, store.states(name))
        self._states[:] = [*self._states[-_STATES_OF_A_RUN:], reader.state]
        if name in self._last_states:  # The same input is read again, with other buffers.
            store.unload_all_but(reader.state.blobs() | self._selections)
        self._last_states[name] = reader.state
        return Scan(reader)

    def close(self, *, saves: bool = True) -> None:
        for workers in self._workers:
            workers.stop()
        if self._store is None:
            return
        with contextlib.closing(self._store) as store:
            if saves and store.is_worth_saving:
                for name, state in self._last_states.items():
                    store.put_state(name, state, state.blobs() | self._selections)
                store.save(sum(len(state.stamps) for state in self._last_states.values()))
