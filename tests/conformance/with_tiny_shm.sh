#!/bin/sh
# with_tiny_shm.sh COMMAND...: runs the command in a mount namespace whose /dev/shm holds 64 KiB.
shrink='mount -t tmpfs -o size=64k tmpfs /dev/shm'
if ! unshare --mount --map-root-user sh -c "$shrink"; then
  echo 'Skipped: this user may not mount in a private namespace.'
  exit 77
fi
exec unshare --mount --map-root-user sh -c "$shrink"' && exec "$@"' sh "$@"
