#!/usr/bin/env bash
# Runs a Dask scheduler with TLS on port 8786 of this machine's address IP, or of loopback:
#
#     cluster/start-scheduler.sh [IP]
set -euo pipefail
tls="$(dirname "$0")/tls"

exec dask scheduler --host "tls://${1:-127.0.0.1}" --dashboard-address 127.0.0.1:0 \
    --tls-ca-file "$tls/ca.pem" --tls-cert "$tls/node.pem" --tls-key "$tls/node.key"
