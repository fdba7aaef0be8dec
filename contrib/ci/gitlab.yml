# Judges each merge request against its base. Include this from .gitlab-ci.yml, or copy it there.
performance:
  image: debian:12
  timeout: 20m
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends git
  script:
    - contrib/ci/gate "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --budget 5m --threshold 10%
  # A shared runner can be too noisy to decide. On your own, let that fail too.
  allow_failure:
    exit_codes: 5
  artifacts:
    when: always
    paths:
      - perf/
    reports:
      junit: perf/junit.xml
