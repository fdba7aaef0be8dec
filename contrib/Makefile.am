# Scripts that are shipped in the tarball but never installed.

EXTRA_DIST += contrib/check contrib/quickstart contrib/setup.bash
EXTRA_DIST += contrib/bench contrib/benchmarks
EXTRA_DIST += contrib/batch contrib/gpu-check contrib/bundle contrib/bundling
EXTRA_DIST += contrib/ci
EXTRA_DIST += contrib/packaging
EXTRA_DIST += contrib/cluster
