from benchmarks.chaos import chaos


def test_no_run_is_lost_and_no_effect_repeated_under_each_kind_of_fault(tmp_path):
    verdict = chaos(tmp_path, runs=120, seed=7)
    assert len(verdict.faults) == 6
    assert verdict.mid_effect >= 5
    assert verdict.problems == []


def test_a_node_that_ignores_its_ledger_is_caught(tmp_path):
    verdict = chaos(tmp_path, runs=20, seed=7, sabotage="ledger", faults=["kill_worker"])
    assert any(problem.startswith("twice: once") for problem in verdict.problems)
