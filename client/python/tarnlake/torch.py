"""One version of a table as a PyTorch dataset. Needs torch, pyarrow and NumPy."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypedDict

import torch
from torch import distributed
from torch.utils.data import IterableDataset, get_worker_info

from . import _native
from ._arrow import pyarrow_batches, pyarrow_schema
from ._errors import Error, InvalidError
from ._options import Settings, shared_client
from ._scan import Scan
from ._table import Table
from ._tensors import Ragged, batch_converter, for_sending

__all__ = ["Dataset", "Ragged", "Source"]

_TAIL_EVEN, _TAIL_UNEVEN, _TAIL_DROP = range(3)  # as in tarn_tail
_RENEW_SECONDS = 240.0


class Source(TypedDict):
    """The table's name, and the arguments of `Table.scan` that give the same rows again."""

    table: str
    version: int
    columns: list[str]
    where: str | None
    limit: int | None


class Dataset(IterableDataset[Any]):
    """Batches of a table or a scan, as dicts of columns. Use `DataLoader(..., batch_size=None)`.

    Over all ranks and workers, an epoch gives each row once. In a process group, every rank must
    make the dataset at the same point, unless `rank` and `world_size` are given. They then all
    take the version, seed and batch size of the first.
    """

    def __init__(
        self,
        rows: Table | Scan,
        batch_size: int,
        *,
        shuffle: bool = False,
        seed: int = 0,
        shuffle_rows: int | None = None,
        drop_last: bool = False,
        equal_batches: bool = True,
        fill_null: Mapping[str, float] | None = None,
        tensors: bool = True,
        transform: Callable[[Any], Any] | None = None,
        group: distributed.ProcessGroup | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        scan = rows.scan() if isinstance(rows, Table) else rows
        if not isinstance(scan, Scan):
            raise TypeError(f"expected a table or a scan, not {type(rows).__name__}")
        if (rank is None) != (world_size is None) or world_size == 0:
            raise InvalidError("give both rank and a world_size of 1 or more, or neither")
        batch_converter(scan.schema, fill_null or {})  # to fail here, and not in a worker
        tail = _TAIL_DROP if drop_last else _TAIL_EVEN if equal_batches else _TAIL_UNEVEN

        def open_loader() -> _Loader:
            options = batch_size, tail, shuffle, seed % (1 << 63), shuffle_rows or 0
            return _Loader(_native.loader_open(scan._handle, *options), scan._settings)

        self.source = _source_of(scan)
        self._is_alone = rank is None and not _in_process_group()
        if rank is None and _in_process_group():
            rank, world_size = distributed.get_rank(group), distributed.get_world_size(group)
            self.source, self._loader = _agree(self.source, open_loader, scan._settings, group)
        else:
            self._loader = open_loader()
        self.rank = rank or 0
        self.world_size = world_size or 1
        self._fill_null = dict(fill_null or {}) if tensors else None
        self._transform = transform
        # The epoch and its first batch, where workers that outlive an epoch see them change.
        self._position = torch.zeros(2, dtype=torch.int64)
        self._position.share_memory_()  # type: ignore[no-untyped-call]
        self.set_epoch(0)

    @property
    def version(self) -> int:
        return self.source["version"]

    @property
    def rows(self) -> int:
        """In an epoch, over all ranks, before `drop_last`."""
        return _native.loader_rows(self._loader.handle)

    def set_epoch(self, epoch: int, first_batch: int = 0) -> None:
        """Chooses the shuffle. `first_batch` resumes after this rank has had that many."""
        _native.loader_batch_count(self._loader.handle, self._shard(epoch, first_batch))
        self._position.copy_(torch.tensor([epoch, first_batch]))

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return _native.loader_batch_count(self._loader.handle, self._shard(0, 0))

    def __iter__(self) -> Iterator[Any]:
        self._check_ranks()
        stream = _native.loader_read(self._loader.handle, self._shard(*self._position.tolist()))
        schema = pyarrow_schema(_native.stream_schema(stream))
        batches = pyarrow_batches(stream, schema)
        if self._fill_null is not None:
            batches = map(batch_converter(schema, self._fill_null), batches)
        if self._transform:
            batches = map(self._transform, batches)
        return map(for_sending, batches) if get_worker_info() else batches

    def _shard(self, epoch: int, first_batch: int) -> tuple[int, ...]:
        worker = get_worker_info()
        place = (worker.id, worker.num_workers) if worker else (0, 1)
        return epoch, self.rank, self.world_size, *place, first_batch

    def _check_ranks(self) -> None:
        if self._is_alone and _in_process_group() and distributed.get_world_size() > 1:
            raise InvalidError(
                "the dataset was made before the process group, so every rank would read every "
                "row: make it after init_process_group(), or pass rank and world_size"
            )

    def __getstate__(self) -> dict[str, Any]:
        self._check_ranks()  # a spawned worker has no process group to check
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._position.share_memory_()  # type: ignore[no-untyped-call]

    def __repr__(self) -> str:
        return f"<tarnlake.torch.Dataset of {self.source['table']!r} at version {self.version}>"


class _Loader:
    """A handle that can be pickled, and that keeps its lease while nobody reads."""

    def __init__(self, handle: _native.Loader, settings: Settings) -> None:
        self.handle = handle
        self._settings = settings
        dropped = threading.Event()
        threading.Thread(target=_renew, args=(handle, dropped), daemon=True).start()
        weakref.finalize(self, dropped.set)

    def __reduce__(self) -> tuple[object, ...]:
        return _unpack, (_native.loader_pack(self.handle), self._settings)


def _unpack(packed: bytes, settings: Settings) -> _Loader:
    return _Loader(_native.loader_unpack(shared_client(settings), packed), settings)


def _renew(handle: _native.Loader, dropped: threading.Event) -> None:
    while not dropped.wait(_RENEW_SECONDS):
        _native.loader_renew(handle)


def _source_of(scan: Scan) -> Source:
    table, where, limit = _native.scan_describe(scan._handle)
    columns = scan.schema.names
    return Source(table=table, version=scan.version, columns=columns, where=where, limit=limit)


def _in_process_group() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _agree(
    source: Source,
    open_loader: Callable[[], _Loader],
    settings: Settings,
    group: distributed.ProcessGroup | None,
) -> tuple[Source, _Loader]:
    """The first rank counts the rows for all, who may have opened the table a commit apart.

    Whatever fails, fails on every rank, so that none is left waiting.
    """
    loader = None
    offer: bytes | Exception | None = None
    if distributed.get_rank(group) == 0:
        try:
            loader = open_loader()
            offer = _native.loader_pack(loader.handle)
        except (Error, TypeError, ValueError, OverflowError) as error:
            offer = error
    offers: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(offers, (source, offer), group)

    first, packed = offers[0]
    if isinstance(packed, Exception):
        raise packed
    for rank, (other, _) in enumerate(offers):
        for key in ("table", "columns", "where", "limit"):
            if other[key] != first[key]:
                raise InvalidError(
                    f"the ranks scan different rows: {key} is {first[key]!r} on rank 0 and "
                    f"{other[key]!r} on rank {rank}; for each to read its own, pass rank=0 and "
                    "world_size=1"
                )
    return first, loader or _unpack(packed, settings)
