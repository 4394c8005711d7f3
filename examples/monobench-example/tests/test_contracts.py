from monobench_example import Additive, Jitter, rents

from monobench.testing import check_architecture, check_dataset, check_sampler


def test_the_plugins_keep_their_contracts():
    check_sampler(Jitter, scale=0.2)
    check_architecture(Additive, ramps=4)
    check_dataset(rents, rows=200)
