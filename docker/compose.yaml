# An overnight sweep:  DRB_STUDY=/path/to/study docker compose -f docker/compose.yaml up -d
#
#   DRB_STUDY          the folder with the reports and drb.toml, mounted read-only. User 1000 must read it
#   DRB_IMAGE          slim (the default), or browser for Chromium too
#   DRB_RETRY_SECONDS  the pause before failed work is tried again. Default: 300
#   DRB_WORKERS        with compose.cluster.yaml, which adds a scheduler and workers. Default: 4
#
# Keys come from your shell, and are in no image. Whoever can run `docker inspect` can read them.
# A judge on the host is at host.docker.internal.
#
# A crash is restarted up to five times, and failed work gets three rounds. A complete run, a spent budget
# and bad input are not restarted. The cap covers all restarts together. A deadline starts anew with each,
# and its clock is UTC. After `docker compose stop` or a reboot, `up -d` resumes.
# If you raise --timeout, raise stop_grace_period in services.yaml too.
#
# Progress:  docker compose run --rm --no-deps --entrypoint drb-async sweep status --out /results
name: drb-async

services:
  sweep:
    extends: { file: services.yaml, service: sweep }
    command: [run, --out, /results]

volumes:
  results:
  cache:
