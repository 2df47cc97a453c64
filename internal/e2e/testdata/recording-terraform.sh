#!/bin/sh
# Runs Terraform, and leaves its process ID in the file "pid" for a test that will kill it.
echo $$ >pid
exec "$REAL_TERRAFORM" "$@"
