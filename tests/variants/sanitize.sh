#!/usr/bin/env bash
# Runs every kernel on the GPU under the four tools of compute-sanitizer, side by side.
# Usage: sanitize.sh VARIANTS_TEST LOG_FOLDER
set -euo pipefail
program=$1 logs=$2
export GBIO_REQUIRE_GPU=1

# check TOOL SHARD SHARDS [OPTION...]
check() {
  local log=$logs/$1-$2.log status=0
  GTEST_SHARD_INDEX=$2 GTEST_TOTAL_SHARDS=$3 \
    compute-sanitizer --tool "$1" --error-exitcode 1 --print-limit 20 "${@:4}" "$program" \
    >"$log" 2>&1 || status=1
  # Warnings count too.
  grep -qE 'SUMMARY: 0 (errors|hazards)' "$log" || status=1
  echo "$1 after $SECONDS s: $(grep -E 'SUMMARY|launches of' "$log" | tr -d = | xargs)"
  ((status == 0)) || echo "$1 FAILED; see $log"
  return $status
}

mkdir -p "$logs"
checks=()
check memcheck 0 1 --leak-check full & checks+=($!)
check synccheck 0 1 & checks+=($!)
check initcheck 0 1 & checks+=($!)
# The slowest tool takes the tests in parts.
for shard in 0 1 2 3; do
  check racecheck $shard 4 & checks+=($!)
done

status=0
for job in "${checks[@]}"; do wait "$job" || status=1; done
exit $status
