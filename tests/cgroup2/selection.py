"""The tests that run in the guest. Emulation is slow, so they are those that depend on the version of cgroups."""

# Left out: those about the queue, the database or the runtime, and the one that fails to renew a lease, which polls
# for two minutes to reach the same removal of containers as a second signal does.
WORKER = [
    "test_a_pooled_container_that_died_is_our_failure_and_is_retried",
    "test_a_first_signal_drains",
    "test_three_lost_attempts_are_a_sandbox_error",
    "test_a_killed_workers_sandboxes_die_and_its_run_goes_elsewhere",
]

SELECTION = [
    "tests/cgroup2/test_delegation.py",
    "tests/sandbox/test_limits.py",
    "tests/sandbox/test_programs.py::test_usage_is_measured",
    "tests/sandbox/test_templates.py::test_shared_pages_are_not_charged_to_a_program",
    "tests/sandbox/test_templates.py::test_many_principals_stay_within_the_budget_and_all_are_served",
    *(f"tests/fleet/test_worker.py::{name}" for name in WORKER),
]
