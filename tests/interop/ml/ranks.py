"""One of two ranks that train over gloo. Prints what it saw, as JSON."""

import json
import sys
from datetime import timedelta

import pyarrow as pa
import tarnlake
import torch
from tarnlake.torch import Dataset
from torch import distributed
from torch.utils.data import DataLoader


def refusal(act):
    try:
        act()
    except tarnlake.InvalidError as error:
        return str(error)
    return None


def train(dataset):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-9)
    loader = DataLoader(dataset, batch_size=None, num_workers=2, persistent_workers=True)
    epochs = []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        epochs.append([])
        for batch in loader:
            optimizer.zero_grad()
            model(batch["id"].float()[:, None]).mean().backward()
            optimizer.step()
            epochs[-1].append(batch["id"].tolist())
    return epochs, model.module.weight.item()


def main(name, rank, rendezvous):
    table = tarnlake.connect().table(name)
    early = Dataset(table, 10)
    distributed.init_process_group(
        "gloo", f"file://{rendezvous}", timedelta(seconds=120), world_size=2, rank=rank
    )
    scan = table.scan()
    distributed.barrier()
    if rank == 1:
        table.write(pa.table({"id": [-1]}))
        scan = table.scan()
    dataset = Dataset(scan, 10, shuffle=True, seed=rank, shuffle_rows=30)
    epochs, weight = train(dataset)
    seen = {
        "version": dataset.version,
        "epochs": epochs,
        "weight": weight,
        "early": refusal(lambda: iter(early)),
        "different": refusal(lambda: Dataset(table.scan(where=f"id > {rank}"), 10)),
        "failed": refusal(lambda: Dataset(table, 0)),
    }
    distributed.barrier()
    distributed.destroy_process_group()
    print(json.dumps(seen))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
