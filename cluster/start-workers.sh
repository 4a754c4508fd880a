#!/usr/bin/env bash
# Runs Dask workers with TLS, for the scheduler at the address IP, or on loopback:
#
#     cluster/start-workers.sh [IP [COUNT]]
#
# COUNT is by default the number of cores. The workers listen on the interface that leads to IP.
set -euo pipefail
tls="$(dirname "$0")/tls"

# With Dask's default for this, workers spend a third of their time allocating memory.
export DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__MALLOC_TRIM_THRESHOLD_=None
exec dask worker "tls://${1:-127.0.0.1}:8786" --nworkers "${2:-$(nproc)}" --nthreads 1 \
    --dashboard-address 127.0.0.1:0 \
    --tls-ca-file "$tls/ca.pem" --tls-cert "$tls/node.pem" --tls-key "$tls/node.key"
