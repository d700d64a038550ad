"""The measure "python" of make bench, with few enough rounds for an emulated machine."""

from tests.bench.bare import bare
from tests.bench.programs import AT_ONCE, HELLO, Program, full, paced, verdict
from tests.support.stack import Database, Stack

with Stack() as stack:
    database, program = Database(stack, stack.url), Program(HELLO)
    user = database.user()
    with bare(database, program.files) as start:
        print(verdict("hello, paced", paced(user, start, None, program, 20, 0.3), None)[0], flush=True)
    with bare(database, program.files, AT_ONCE) as start:
        print(verdict("hello, queue full", full(user, start, None, [program] * 50), None)[0])
    assert user.value("select avg(forked::int) > 0.9 from runmoat.executions")
    database.close()
