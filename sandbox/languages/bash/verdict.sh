#!/bin/bash
# Passes on bats's TAP report, and writes the verdict. There is one only if as many tests ended as were planned.
exec awk '
    { print; fflush() }
    NR == 1 && /^1\.\./ { planned = substr($0, 4) + 0 }
    /^ok / { if (/ # skip/) skipped++; else passed++ }
    /^not ok / { failed++ }
    END { if (failed || passed + skipped == planned) printf "passed=%d failed=%d", passed, failed >"/build/report" }'
