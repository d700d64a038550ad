#!/bin/bash
# Passes on bats's TAP report, and writes the verdict. There is one only if as many tests ended as were planned.
exec awk '
    function add(verdict, name) {
        sub(/^(not )?ok [0-9]+ /, "", name)
        sub(/ # skip.*/, "", name)
        gsub(/\t/, " ", name)
        rows = rows "\n" verdict "\t\t" name "\t"
    }
    { print; fflush() }
    NR == 1 && /^1\.\./ { planned = substr($0, 4) + 0 }
    /^ok / { if (/ # skip/) { skipped++; add("skipped", $0) } else { passed++; add("accepted", $0) } }
    /^not ok / { failed++; add("wrong_answer", $0) }
    /^#   `.*failed/ && failed { rows = rows substr($0, 5, 300) }
    END { if (failed || passed + skipped == planned) printf "passed=%d failed=%d%s", passed, failed, rows >"/build/report" }'
