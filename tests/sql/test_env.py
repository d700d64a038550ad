"""A run's own environment variables."""

import psycopg
import pytest

SHOWING = {
    "python": "import os; print(os.environ['A'], os.environ['N'], os.environ['HOME'])",
    "javascript": "console.log(process.env.A, process.env.N, process.env.HOME)",
    "bash": 'echo "$A $N $HOME"',
    "cpp": '#include <cstdio>\n#include <cstdlib>\nint main() { printf("%s %s %s\\n", getenv("A"), getenv("N"), getenv("HOME")); }',
}


@pytest.mark.parametrize("language", SHOWING)
def test_the_program_gets_them_as_text_even_with_another_path(alice, language):
    env = {"A": "a=b $(id) {cores}\né", "N": 7, "HOME": "/workspace", "PATH": "/nowhere"}
    assert alice.output(language, SHOWING[language], env=env) == f"{env['A']} 7 /workspace\n"


def test_an_interpreter_starts_under_them(alice):
    source = "print(hash('a'))"
    assert len({alice.output("python", source, env={"PYTHONHASHSEED": "1"}) for _ in range(3)}) == 1


def test_they_are_content(alice):
    run = alice.run("bash", "echo ${#TOKEN}", env={"TOKEN": "needle"}, idempotency_key="k")
    stored = "select env from runmoat.executions where run_id = %s"
    assert alice.value(stored, run.id) == {"TOKEN": "needle"} and "needle" not in str(alice.events(run.id))
    assert alice.wait(alice.value("select runmoat.replay(%s)", run.id)).stdout == "6\n"
    with pytest.raises(psycopg.errors.UniqueViolation):
        alice.submit("bash", "echo ${#TOKEN}", env={"TOKEN": "other"}, idempotency_key="k")
    alice.rows("select runmoat.erase(%s)", run.id)
    assert (alice.value(stored, run.id), alice.rows("select * from runmoat.verify_audit()")) == (None, [])


@pytest.mark.parametrize(
    "env",
    [
        {"": "x"},
        {"A=B": "x"},
        {"1A": "x"},
        {"É": "x"},
        {"RUNMOAT_GATE": "3"},
        {"A": None},
        {"A": [1]},
        {"A": "x" * 100_000},
    ],
)
def test_a_bad_one_is_refused(alice, env):
    assert alice.run("bash", "true", env=env, on_refusal="record").reason_code == "bad_env"


def test_the_command_line_passes_the_callers_or_a_given_one(stack, alice, tmp_path):
    (tmp_path / "a.sh").write_text('echo "$A $RUNMOAT_DATABASE_URL${PATH:+path}"')
    words = ["run", tmp_path / "a.sh", "--cpu-timeout", "2", "--env", "A=0", "-e", "A=1=2", "--env", "PATH"]
    assert stack.cli(*words, database_url=alice.url).out == "1=2 path\n"
    assert alice.value("select (env ->> 'PATH', limits ->> 'cpu_timeout_ms') from runmoat.executions") == (
        stack.environment()["PATH"],
        "2000",
    )
    assert "not set" in stack.cli(*words, "--env", "UNSET_NAME", database_url=alice.url, check=False).err
