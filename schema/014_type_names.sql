alter type runmoat_private.turn rename to queue_head;
alter type runmoat_private.bookmark rename attribute slow_looks to slow_scans;
alter type runmoat_private.bookmark rename attribute cheapest to fastest_scan;
alter type runmoat_private.bookmark rename attribute look_at to next_scan_at;
alter type runmoat_private.bookmark rename attribute turns to heads;
alter type runmoat_private.standing rename to task_progress;
