"""The linters that need a stack: plpgsql_check, and ESLint's recommended rules, through runmoat's own lint mode."""

import subprocess
import sys

from tests.support.internals import TRIGGER_TABLE
from tests.support.stack import ROOT, Database, Stack

CHECK = f"""
    select p.oid::regprocedure::text, c.lineno, c.level, c.message, c.detail
      from pg_proc as p
      join pg_language as l on l.oid = p.prolang and l.lanname = 'plpgsql',
           plpgsql_check_function_tb(
               p.oid, case when p.prorettype = 'trigger'::regtype then '{TRIGGER_TABLE}'::regclass else 0 end,
               newtable => case when p.proname = 'move_heads' then 'linked'::name end,
               fatal_errors => false, security_warnings => true) as c
     where p.pronamespace::regnamespace::text like 'runmoat%'
       -- Two remarks on style: an OUT argument may be a row, and an INOUT id may come back as it went in.
       and c.message !~ '^composite OUT variable|^unmodified OUT variable "run_id"'
       and c.message !~ '^cannot determinate a result of dynamic SQL'  -- a hook's, by design
       and not (p.proname = 'commit_or_fail' and c.message ~ 'while a subtransaction is active$')  -- its probes
"""


def main():
    listed = ["git", "-c", f"safe.directory={ROOT}", "ls-files", "-co", "--exclude-standard", "*js"]
    listed.append(":!dashboard")  # which has an ESLint of its own
    names = subprocess.run(listed, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split()
    with Stack() as stack:
        database = Database(stack, stack.url)
        superuser = database.connect(stack.as_superuser())
        superuser.rows("create extension plpgsql_check")
        findings = superuser.rows(CHECK)
        files = {name: (ROOT / name).read_text() for name in names}
        eslint = database.user().run("javascript", None, entry=names[0], files=files, mode="lint", timeout="60 s")
        database.close()
    for finding in findings:
        print(*finding, sep=": ")
    print(eslint.stdout, eslint.stderr, sep="", end="")
    return 1 if findings or eslint.status != "succeeded" else 0


if __name__ == "__main__":
    sys.exit(main())
