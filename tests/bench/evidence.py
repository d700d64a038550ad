import json
import os
import subprocess
import time

from tests.bench.latency import timed
from tests.support.stack import BINARY, wait_until

# Copies one real run under new ids. The copies share its salt, and so its digests.
COPY = """
    set search_path = runmoat_private; set work_mem = '256MB'; set session_replication_role = replica;
    create temp table copies as
    select gen_random_uuid() as run, gen_random_uuid() as execution, r.id as old_run, r.execution_id as old_execution
      from runs as r, generate_series(1, {count});
    insert into runs select n.* from runs as r, copies as c,
           jsonb_populate_record(r, jsonb_build_object('id', c.run, 'execution_id', c.execution)) as n;
    insert into executions select n.* from executions as e, copies as c,
           jsonb_populate_record(e, jsonb_build_object('id', c.execution, 'run_id', c.run)) as n;
    insert into jobs select n.* from jobs as j, copies as c,
           jsonb_populate_record(j, jsonb_build_object('execution_id', c.execution)) as n;
    insert into output select c.execution, attempt, number, stream, data, repaired from output, copies as c;
    alter table events disable trigger link, disable trigger move_heads;
    do $$
    declare
        v_originals events[] := array(select e from events as e
                                       where chain_id = (select old_run from copies limit 1) order by number);
        v_copy record; v_event events; v_hash bytea;
    begin
        for v_copy in select * from copies loop
            v_hash := chain_origin();
            foreach v_event in array v_originals loop
                v_event.chain_id := v_copy.run;
                v_event.body := replace(v_event.body, v_copy.old_execution::text, v_copy.execution::text);
                v_event.previous_hash := v_hash;
                v_hash := event_hash(v_event);
                v_event.hash := v_hash;
                insert into events values (v_event.*);
            end loop;
            insert into chains select v_copy.run, owner_id, length, v_hash from chains where id = v_copy.old_run;
        end loop;
    end $$;
    alter table events enable always trigger link, enable always trigger move_heads;
    insert into unsealed (chain_id, number) select run, n from copies, generate_series(1, 3) as n
"""


def verify(database, events=1_000_000):
    stack = database.stack
    own = stack.new_database()
    worker, user = own.start_worker(), own.user()
    user.run("python", "print('hello')")
    worker.stop()
    superuser = own.connect(stack.as_superuser(own.url))
    superuser.rows(COPY.format(count=events // 3))
    notary = own.start_notary()
    sealed = "select not exists (select from runmoat_private.unsealed)"
    seconds = timed(wait_until, lambda: time.sleep(0.5) or superuser.value(sealed), "all is sealed", 900) / 1000
    yield f"sealing {events} events: {events / seconds:.0f}/s", None

    superuser.rows("vacuum analyze")
    superuser.rows("checkpoint")
    delays = []
    for _ in range(5):
        run_id = user.submit("cobol", "x", on_refusal="record")
        delays.append(timed(wait_until, lambda r=run_id: user.value("select runmoat.receipt(%s)", r), "it is sealed"))
    yield f"from commit to a signed checkpoint, worst of 5: {max(delays) / 1000:.1f} s", max(delays) < 5000

    notary.settle()
    environment = stack.environment(**notary.settings | {"database_url": notary.auditor.url})
    began = time.perf_counter()
    with subprocess.Popen(
        [BINARY, "audit", "verify", "--json"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        peak_kb = 0
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            with open(f"/proc/{process.pid}/status") as status:
                peak_kb = max([peak_kb] + [int(line.split()[1]) for line in status if line.startswith("VmHWM")])
            time.sleep(0.02)
        report = json.load(process.stdout)
    rate = report["events"] / (time.perf_counter() - began)
    own.close()
    assert report["faults"] == [] and report["anchored"] >= events
    line = f"audit verify, {report['events']} events: {rate:.0f}/s, in {peak_kb / 1024:.0f} MiB"
    yield line, rate >= 100_000 and peak_kb < 128 << 10
