#!/usr/bin/env bash
# Makes the folder cluster/tls, with certificates that are valid for a year:
#
#     cluster/make-certificates.sh [S3_IP]
#
# Copy ca.pem, node.pem and node.key to every machine, and s3.pem and s3.key to the machine of
# start-s3.sh, whose address is S3_IP. Whoever has node.key or ca.key can run code on the cluster.
set -euo pipefail
umask 077
mkdir "$(dirname "$0")/tls"
cd "$(dirname "$0")/tls"

certify() {
    openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj "/CN=dask-al-$1" \
        -keyout "$1.key" -out "$1.pem" "${@:2}"
}
by_the_authority=(-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE)
certify ca -addext keyUsage=critical,keyCertSign
certify node "${by_the_authority[@]}"
certify s3 "${by_the_authority[@]}" -addext "subjectAltName=IP:${1:-127.0.0.1}"
