"""The plain PyTorch that a careful user would write. As a script, it trains the COMPAS table."""

import copy
import json
import sys

import torch
from torch.nn import functional

from monobench.data.prepare import prepare
from monobench_plugins.architectures.two_tower import TwoTower

BATCH, POINTS, LR = 256, 1024, 5e-3


def draw(sampler, batch, train):
    if sampler == "random":
        return torch.rand(POINTS, batch.shape[1])
    if sampler == "batch":
        return batch
    if sampler == "train":
        return torch.cat([batch, train[torch.randint(len(train), (POINTS - len(batch),))]])
    pool = torch.cat([batch, torch.rand_like(batch)])
    first, second = torch.randint(len(pool), (2, POINTS))
    return torch.lerp(pool[first], pool[second], torch.rand(POINTS, 1))


def slopes(model, points, m, graph):
    mono = points[:, :m].clone().requires_grad_()
    return torch.autograd.grad(model(mono, points[:, m:]).sum(), mono, create_graph=graph)[0]


def make_step(model, data, sampler, gamma, reduction):
    optimiser = torch.optim.Adam(model.parameters(), lr=LR)
    m, train = data.n_monotone, torch.from_numpy(data.train.x)
    classifies = data.outcome.task == "classification"
    criterion = functional.binary_cross_entropy_with_logits if classifies else functional.mse_loss

    def step(batch, target):
        loss = criterion(model(batch[:, :m], batch[:, m:]), target)
        if sampler != "none":
            squares = slopes(model, draw(sampler, batch, train), m, True).clamp(max=0).square()
            loss = loss + gamma * (squares.max() if reduction == "max" else squares.sum(1).mean())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return step


def train_compas(data, sampler, seed):
    m = data.n_monotone
    train, validation, test = (
        (torch.from_numpy(rows.x), torch.from_numpy(rows.y))
        for rows in (data.train, data.validation, data.test)
    )
    torch.manual_seed(seed)
    model = TwoTower(data.n_features, m)
    step = make_step(model, data, sampler, 1e4, "max")

    @torch.no_grad()
    def accuracy(x, y):
        return ((model(x[:, :m], x[:, m:]) > 0) == y).float().mean().item()

    best, state = -1, None
    for _ in range(100):
        for rows in torch.randperm(len(train[0])).split(BATCH):
            step(train[0][rows], train[1][rows])
        if (score := accuracy(*validation)) > best:
            best, state = score, copy.deepcopy(model.state_dict())
    model.load_state_dict(state)
    places = {"random": torch.rand(10_000, data.n_features), "train": train[0], "test": test[0]}
    return {"test_score": accuracy(*test)} | {
        f"rho_{name}": (slopes(model, x, m, False).amin(1) < 0).float().mean().item()
        for name, x in places.items()
    }


if __name__ == "__main__":
    from monobench_plugins.datasets.compas import compas

    arrays = prepare(compas()).arrays
    samplers = {"none": "none", "random": "random", "train": "batch", "mixup": "mixup"}
    rows = [
        {"method": method, **train_compas(arrays, sampler, seed)}
        for method, sampler in samplers.items()
        for seed in range(20)
    ]
    json.dump(rows, sys.stdout)
