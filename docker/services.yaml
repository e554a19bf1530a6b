# What compose.yaml and compose.cluster.yaml share.
services:
  image:
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: ${DRB_IMAGE:-slim}
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # A name with no value passes the variable on, if it is set where `docker compose` runs.
  keyed:
    extends: image
    environment:
      - OPENAI_API_KEY
      - OPENROUTER_API_KEY
      - GEMINI_API_KEY
      - ANTHROPIC_API_KEY
      - DEEPSEEK_API_KEY
      - DASHSCOPE_API_KEY
      - JINA_API_KEY
      - OPENAI_BASE_URL
      - OPENROUTER_BASE_URL
      - ANTHROPIC_BASE_URL
      - DEEPSEEK_BASE_URL
      - DASHSCOPE_BASE_URL
      - GOOGLE_GEMINI_BASE_URL
      - JINA_BASE_URL
    extra_hosts: ["host.docker.internal:host-gateway"]
    shm_size: 1gb # Chromium runs out of the default
    volumes:
      - cache:/cache

  sweep:
    extends: keyed
    entrypoint: [python, /opt/unattended.py]
    environment:
      - DRB_RETRY_SECONDS
    restart: on-failure:5
    # Longer than --timeout, so that calls in flight finish and are stored.
    stop_grace_period: 17m
    volumes:
      - results:/results
      - type: bind
        source: ${DRB_STUDY:?set it to the absolute path of the folder that holds your reports and drb.toml}
        target: /study
        read_only: true
        bind:
          create_host_path: false
