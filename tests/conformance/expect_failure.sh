#!/bin/sh
# expect_failure.sh STATUS PATTERN COMMAND...: passes if the command prints a line that matches the
# extended regular expression and exits with that status, or with any but 0 if STATUS is "nonzero".
wanted=$1 pattern=$2
shift 2
output=$("$@" 2>&1)
status=$?
printf '%s\nExit status %s\n' "$output" "$status"
[ "$status" -ne 0 ] || exit 1
[ "$wanted" = nonzero ] || [ "$status" -eq "$wanted" ] || exit 1
printf '%s\n' "$output" | grep -Eq "$pattern"
