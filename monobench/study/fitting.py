"""Training one model within its budget, and choosing its checkpoint."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from monobench.contracts import Sampler, SamplerContext
from monobench.data.arrays import Arrays, Floats
from monobench.measures import scores
from monobench.measures.sweep import rho_sweep, spread_rows
from monobench.study.job import Job
from monobench.study.records import CurvePoint, Measures
from monobench.training.loop import Progress, batches, train
from monobench.training.models import Fitted, Model, Network, State
from monobench.training.step import Diverged, Penalty, Step
from monobench.training.streams import Stream

SELECTION_PROBES = 5000
SELECTION_SWEEP_POINTS = 40_000
CURVE_ROWS = 256  # training rows behind the learning curve


@dataclass
class Checkpoint:
    point: CurvePoint
    state: State
    rates: dict[str, float] = field(default_factory=dict)  # measured only if it could win


@dataclass(frozen=True)
class Fit:
    measures: Measures
    curve: list[CurvePoint]
    last_points: Floats | None


def probes(stream: Stream, seed: int, count: int, n_features: int) -> Floats:
    return torch.rand(count, n_features, generator=stream.generator(seed)).numpy()


def fit(
    job: Job, data: Arrays, rows: tuple[Tensor, Tensor], model: Model, sampler: Sampler | None
) -> Fit:
    """Leave `model` at the chosen checkpoint. `rows` are the training rows, on the device."""
    if isinstance(model, Fitted):
        start = time.perf_counter()
        model.fit(rows[0].cpu().numpy(), rows[1].cpu().numpy())
        measures = Measures(seconds=time.perf_counter() - start)
        return Fit(_select(job, data, model, [_look(0, data, model)], measures), [], None)

    penalty = None
    if sampler is not None:
        generator = Stream.SAMPLER.generator(job.seed, model.device)
        context = SamplerContext(
            rows[0], rows[0], job.schedule.penalty_points, data.n_monotone, generator
        )
        penalty = Penalty(sampler, context, float(job.params["gamma"]), job.reduction)
    step = Step(model.engine, data.outcome.task, float(job.params["lr"]), penalty)
    source = batches(*rows, job.schedule.batch_size, Stream.BATCHES.generator(job.seed))
    checkpoints, progress = [], Progress(0, 0)
    for progress in train(step, source, job.schedule, model.device):
        checkpoints.append(_look(progress.steps, data, model))
    measures = Measures(
        steps=progress.steps,
        seconds=progress.seconds,
        steps_per_second=progress.steps / progress.seconds,
        penalty_points=step.points_drawn / progress.steps if penalty else None,
    )
    previous = penalty.context.previous if penalty else None
    return Fit(
        _select(job, data, model, checkpoints, measures),
        [checkpoint.point for checkpoint in checkpoints],
        previous.points.cpu().numpy() if previous else None,
    )


def _look(step: int, data: Arrays, model: Model) -> Checkpoint:
    sample = spread_rows(len(data.train.y), CURVE_ROWS)
    seen, held_out = model.predict(data.train.x[sample]), model.predict(data.validation.x)
    if not math.isfinite(abs(seen).max() + abs(held_out).max()):
        raise Diverged
    point = CurvePoint(
        step=step,
        train_loss=scores.loss(seen, data.train.y[sample], data.outcome),
        val_loss=scores.loss(held_out, data.validation.y, data.outcome),
        val_score=scores.score(held_out, data.validation.y, data.outcome),
    )
    return Checkpoint(point, model.snapshot() if isinstance(model, Network) else {})


def _select(
    job: Job, data: Arrays, model: Model, checkpoints: list[Checkpoint], measures: Measures
) -> Measures:
    tests = _violation_tests(job, data, model)
    loaded = checkpoints[-1]

    def restore(checkpoint: Checkpoint) -> None:
        nonlocal loaded
        if checkpoint is not loaded and isinstance(model, Network):
            model.restore(checkpoint.state)
            loaded = checkpoint

    def rates(checkpoint: Checkpoint) -> Iterator[float]:
        for name, test in tests.items():
            if name not in checkpoint.rates:
                restore(checkpoint)
                checkpoint.rates[name] = test()
            yield checkpoint.rates[name]

    def value(checkpoint: Checkpoint) -> float:
        return job.rule.value(checkpoint.point.val_loss, checkpoint.point.val_score)

    best = job.rule.choose(checkpoints, value, rates)
    violation = max(rates(best))
    restore(best)
    return replace(
        measures,
        val_loss=best.point.val_loss,
        val_score=best.point.val_score,
        violation=violation,
        rho_val=best.rates.get("val"),
        rho_probe=best.rates.get("probe"),
        rho_val_sweep=best.rates["sweep"],
        best_step=best.point.step or None,
        parameters=model.n_parameters,
    )


def _violation_tests(job: Job, data: Arrays, model: Model) -> dict[str, Callable[[], float]]:
    """The rates that selection limits, the cheapest first."""
    x = data.validation.x
    n_swept = max(32, SELECTION_SWEEP_POINTS // sum(map(len, data.grids)))
    swept = x[spread_rows(len(x), n_swept)]
    sweep = {"sweep": lambda: rho_sweep(model.predict, swept, data.grids)}
    if isinstance(model, Fitted):
        return sweep
    uniform = probes(Stream.SELECTION_PROBES, job.seed, SELECTION_PROBES, data.n_features)
    return {
        "val": lambda: scores.rho(model.slopes(x)),
        "probe": lambda: scores.rho(model.slopes(uniform)),
        **sweep,
    }
