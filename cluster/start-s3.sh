#!/usr/bin/env bash
# Runs SeaweedFS as an S3 server with TLS, for trying a cluster without an account at AWS. It keeps
# its data in FOLDER, and listens on port 8333 of this machine's address IP, or of loopback:
#
#     AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=... cluster/start-s3.sh FOLDER [IP]
#
# Choose any two keys; they become the server's. The program `weed` is conda-forge's `seaweedfs`.
# It also opens port 18333 there, without a password, so use it only on a network that you trust.
set -euo pipefail
: "${1:?name a folder}" "${AWS_ACCESS_KEY_ID:?}" "${AWS_SECRET_ACCESS_KEY:?}"
tls="$(dirname "$0")/tls"
mkdir -p "$1"

exec weed server -dir="$1" -ip=127.0.0.1 -master.volumeSizeLimitMB=1024 -volume.max=100 \
    -s3 -s3.ip.bind="${2:-127.0.0.1}" -s3.port.iceberg=0 \
    -s3.cert.file="$tls/s3.pem" -s3.key.file="$tls/s3.key"
