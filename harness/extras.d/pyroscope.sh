# shellcheck shell=bash disable=SC2154,SC2034 # extras.sh sets $checkout, and reads $inputs
# What tests/deployment/test_pyroscope.py pushes to.

inputs=("$checkout"/harness/collector/{go.*,pyroscope/*})
provide pyroscope-receiver go_build pyroscope-receiver ./pyroscope
