from itertools import count, islice

import numpy as np
import pytest
from joblib import parallel_config

from tropism_host.runs.stats import RunningMean, estimate, ratio, student_t
from tropism_sim.experiments import parallel


@pytest.mark.parametrize(
    ("freedom", "risk", "printed"),
    [(1, 0.05, 12.706), (2, 0.05, 4.303), (19, 0.05, 2.093), (9, 0.01, 3.250), (10**6, 0.05, 1.960)],
)
def test_student_t_matches_the_printed_tables(freedom, risk, printed):
    assert student_t(freedom, risk) == pytest.approx(printed, abs=0.0006)


def test_an_interval_of_five_samples_holds_the_true_mean_19_times_in_20():
    intervals = [estimate(samples) for samples in np.random.default_rng(1).normal(3, 2, (4000, 5))]
    assert np.mean([low < 3 < high for _, low, high in intervals]) == pytest.approx(0.95, abs=0.011)


def test_an_interval_of_a_ratio_holds_the_true_one_19_times_in_20():
    shared, own, other = np.random.default_rng(1).normal(size=(3, 3000, 10))
    intervals = [ratio(*pair) for pair in zip(6 + 2 * shared + own, 10 + 2 * shared + other, strict=True)]
    assert np.mean([low < 0.6 < high for _, low, high in intervals]) == pytest.approx(0.95, abs=0.012)


def test_a_ratio_without_noise_is_exact():
    assert ratio(np.full(3, 0.1), np.full(3, 0.4)) == pytest.approx((0.25, 0.25, 0.25))


def test_a_running_mean_agrees_with_the_kept_samples():
    samples = np.random.default_rng(1).normal(1e6, 1, (30, 2))
    running = RunningMean(2)
    for sample in samples:
        running.add(sample)
    kept = [estimate(column) for column in samples.T]
    assert running.mean == pytest.approx([column.mean for column in kept], abs=1e-8)
    assert running.margin() == pytest.approx([column.margin for column in kept])


def test_parallel_work_comes_in_order_and_is_taken_a_wave_at_a_time(monkeypatch):
    monkeypatch.setattr(parallel, "WAVE", 7)
    endless = count()
    with parallel_config(backend="threading"):
        results = parallel.in_parallel(str, endless, jobs=2)
        assert list(islice(results, 21)) == [str(number) for number in range(21)]
    assert next(endless) == 21
