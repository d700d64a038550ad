"""What queries cost as the history grows. docs/performance.md gives the method."""

import statistics

from tests.bench.latency import timed
from tests.support.queries import QUERIES, pages_read, with_history

# No index serves this one: docs/sql.md says why, and what to use instead.
UNINDEXED = {"labels @> on the view": "select count(*) from runmoat.runs where labels @> %(labels)s"}


def queries(database, count=1_000_000):
    costs = []
    for size in (count // 10, count):
        own = database.stack.new_database()
        user, params = with_history(own, size)
        costs.append(
            {
                name: (
                    pages_read(user, query, params),
                    statistics.median(timed(user.connection.execute, query, params) for _ in range(9)),
                )
                for name, query in (QUERIES | UNINDEXED).items()
            }
        )
        own.close()
    for name, (few_pages, few_ms) in costs[0].items():
        pages, ms = costs[1][name]
        yield (
            f"{name}: {few_pages} pages and {few_ms:.1f} ms at {count // 10} runs, "
            f"{pages} and {ms:.1f} ms at {count}: {pages / few_pages:.2f}",
            pages <= 2 * few_pages,
        )
