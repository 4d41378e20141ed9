#!/bin/sh
# Runs in the guest. Each line on the second serial port is a script in base64. The answer is one
# line: the exit status, then the output and the errors in base64, separated by colons. The
# argument is the shell that runs the scripts.
export PATH="$PATH:/opt/kperf/bin:/opt/kperf/client:/opt/kperf/daemon"
exec 3<> /dev/ttyS1
stty raw -echo clocal <&3
cd /tmp || exit
echo ready >&3
number=0
while read -r line <&3; do
    # New files each time, because a script may leave a writer behind.
    number=$((number + 1))
    job=/run/agent.$number
    echo "$line" | base64 -d > "$job"
    "$1" -e "$job" < /dev/null > "$job.out" 2> "$job.err" 3>&-
    echo "$?:$(base64 -w 0 "$job.out"):$(base64 -w 0 "$job.err")" >&3
done
