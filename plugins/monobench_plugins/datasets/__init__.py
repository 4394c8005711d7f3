"""The built-in datasets.

Listing plugins loads this package, so its modules import pandas and pooch only when called.
"""

from collections.abc import Callable

import monobench
from monobench_plugins.datasets.blog import blog
from monobench_plugins.datasets.compas import compas
from monobench_plugins.datasets.loan import loan
from monobench_plugins.datasets.shipped import auto_mpg, concrete, credit
from monobench_plugins.datasets.synthetic import synthetic
from monobench_plugins.datasets.table import table


@monobench.hookimpl
def monobench_datasets() -> dict[str, Callable[..., monobench.Table]]:
    return {
        "table": table,
        "credit": credit,
        "concrete": concrete,
        "auto-mpg": auto_mpg,
        "synthetic": synthetic,
        "compas": compas,
        "loan": loan,
        "blog": blog,
    }
