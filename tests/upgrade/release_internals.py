"""What tests know about the last release's private schemas. tests/support/internals.py speaks only the current ones."""

STALE_FUNCTIONS = """
    create function runmoat_private.of_an_older_version() returns int return 1;
    create function runmoat.cancel(run_id uuid, older_argument int) returns boolean return true"""
