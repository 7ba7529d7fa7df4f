#!/usr/bin/env bash
# Fails if an #include points to a higher layer, or if the includes between directories form a cycle.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

# One line for each include between two directories: the including directory, then the included one.
edges=$(grep -rE '^#include "[^"]+/' api app pipeline python cuda core |
  sed -E 's|^([^:]+)/[^/:]+:#include "([^"]+)/[^/"]+".*|\1 \2|' | sort -u)

awk 'BEGIN { layer["core"] = 1; layer["cuda"] = 2; layer["pipeline"] = 3; layer["api"] = 4; layer["app"] = 4; layer["python"] = 5 }
     { split($1, from, "/"); split($2, to, "/") }
     to[1] == "tests" || to[1] == "bench" || layer[to[1]] > layer[from[1]] {
       print $1 " must not include " $2 ", which is in a higher layer"
       has_failed = 1
     }
     END { exit has_failed }' <<<"$edges" >&2
tsort <<<"$edges" >/dev/null
