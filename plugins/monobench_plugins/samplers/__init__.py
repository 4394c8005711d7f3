"""The built-in samplers."""

from collections.abc import Callable

import monobench
from monobench_plugins.samplers.counterfactual import Counterfactual
from monobench_plugins.samplers.interpolate import Interpolate
from monobench_plugins.samplers.mixup import Mixup
from monobench_plugins.samplers.none import NoPoints
from monobench_plugins.samplers.pursuit import Pursuit
from monobench_plugins.samplers.replay import Replay
from monobench_plugins.samplers.train import Train
from monobench_plugins.samplers.uniform import Uniform


@monobench.hookimpl
def monobench_samplers() -> dict[str, Callable[..., object]]:
    return {
        "none": NoPoints,
        "train": Train,
        "random": Uniform,
        "mixup": Mixup,
        "interpolate": Interpolate,
        "counterfactual": Counterfactual,
        "replay": Replay,
        "pursuit": Pursuit,
    }
