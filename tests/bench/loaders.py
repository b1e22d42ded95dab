"""The PyTorch side of bench_python.py: loaders.py TABLE PARQUET_FILE BATCH_SIZE REPEATS.

Prints, for each number of workers, the rows a second of Tarn's dataset and of a plain one.
"""

import json
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tarnlake.torch
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

WINDOW_BYTES = 256 << 20


def column_of(array):
    if pa.types.is_fixed_size_list(array.type):
        return array.flatten().to_numpy().reshape(len(array), -1)
    return array.to_numpy(zero_copy_only=False)


class ParquetDataset(IterableDataset):
    """Workers share out shuffled row groups, and shuffle the rows of as much as Tarn's do."""

    def __init__(self, path, batch_size):
        self.path = path
        self.batch_size = batch_size
        self.epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        file = pq.ParquetFile(self.path)
        rng = np.random.default_rng(self.epoch)
        groups = rng.permutation(file.num_row_groups).tolist()
        if worker := get_worker_info():
            groups = groups[worker.id :: worker.num_workers]
        step = WINDOW_BYTES // file.metadata.row_group(0).total_byte_size
        for first in range(0, len(groups), step):
            window = file.read_row_groups(groups[first : first + step])
            columns = {n: column_of(window[n].combine_chunks()) for n in window.column_names}
            order = rng.permutation(len(window))
            for start in range(0, len(order), self.batch_size):
                rows = order[start : start + self.batch_size]
                taken = {name: values.take(rows, axis=0) for name, values in columns.items()}
                yield {
                    name: values.tolist() if values.dtype == object else torch.from_numpy(values)
                    for name, values in taken.items()
                }


def rows_a_second(dataset, workers, epoch, rows):
    dataset.set_epoch(epoch)
    start = time.perf_counter()
    ids = [batch["id"].clone() for batch in DataLoader(dataset, None, num_workers=workers)]
    seconds = time.perf_counter() - start
    assert torch.equal(torch.cat(ids).sort().values, torch.arange(rows))
    return rows / seconds


def main(name, path, batch_size, repeats):
    ours = tarnlake.torch.Dataset(tarnlake.connect().table(name), batch_size, shuffle=True)
    both = ours, ParquetDataset(path, batch_size)
    results = []
    for workers in 0, 2:
        rates = [[rows_a_second(d, workers, i, ours.rows) for d in both] for i in range(repeats)]
        results.append([workers, *np.max(rates, axis=0)])
    print(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
