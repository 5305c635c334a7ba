from benchmarks.chaos import chaos


def test_no_run_is_lost_and_no_effect_repeated_under_each_kind_of_fault(tmp_path):
    verdict = chaos(tmp_path, runs=120, seed=7)
    assert len(verdict.faults) == 6
    assert verdict.problems == []
