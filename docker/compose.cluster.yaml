# The same sweep on Dask workers:  DRB_STUDY=/path/to/study docker compose -f docker/compose.cluster.yaml up -d
name: drb-async

# Whoever can connect to Dask can run code and read the keys, and the host's users can reach this network.
# So Dask speaks TLS, with a certificate that the scheduler makes each time it starts.
x-tls: &tls
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /cache/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /cache/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /cache/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /cache/dask.pem

services:
  sweep:
    extends: { file: services.yaml, service: sweep }
    command: [run, --out, /results, --cluster, "tls://scheduler:8786"]
    environment: *tls
    # Compose stops services in the reverse order, so the workers outlive the calls in flight.
    depends_on: [worker]

  scheduler:
    extends: { file: services.yaml, service: image }
    entrypoint: [sh, -ec]
    command:
      - |
        python -c "import distributed; s = distributed.Security.temporary(); print(s.tls_ca_file + s.tls_client_key)" >/cache/dask.pem
        exec dask scheduler --protocol tls --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
    environment: *tls
    volumes:
      - cache:/cache
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8786))"]
      interval: 30s
      start_period: 60s

  worker:
    extends: { file: services.yaml, service: keyed }
    entrypoint: [dask, worker]
    command:
      ["tls://scheduler:8786", --nthreads, "1", --no-nanny, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    environment: *tls
    restart: unless-stopped
    scale: ${DRB_WORKERS:-4}
    depends_on:
      scheduler:
        condition: service_healthy

volumes:
  results:
  cache:
