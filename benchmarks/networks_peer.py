"""What a user of PyTorch would write: the textbook network, eager, in float32, on all cores."""

import runpy
import sys
from pathlib import Path

import numpy as np
import torch

plain = runpy.run_path(str(Path(__file__).parents[1] / "tests/networks/plain.py"))


def train(network, name, x, y, path, epochs, batch):
    decay = 0 if name == "ms1former" else 1e-5
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=decay)
    for _ in range(int(epochs)):
        for rows in torch.randperm(len(x)).split(int(batch)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
            if name == "ms1former":
                torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
    torch.save(network.state_dict(), path)


def predict(network, name, x, y, path, output):
    network.load_state_dict(torch.load(path, weights_only=True))
    network.eval()
    with torch.inference_mode():
        calls = [network(rows).argmax(1) for rows in x.split(8 if name == "ms1former" else 32)]
    np.savetxt(output, torch.cat(calls).cpu(), "%d", header="prediction", comments="")


if __name__ == "__main__":
    name, job, data, *rest, _, device = sys.argv[1:]
    x, y = (torch.from_numpy(values).to(device) for values in np.load(data).values())
    torch.manual_seed(0)
    shape = (1, 1, x.shape[1]) if name == "resnet18" else x.shape[1]
    network = plain["network"](name, shape).to(device)
    {"train": train, "predict": predict}[job](network, name, x, y, *rest)
