# From the repository's root:
#   docker build -f docker/Dockerfile -t drb-async .
#   docker build -f docker/Dockerfile -t drb-async:browser --target browser .
# To run one without Compose, with the usual exit statuses:
#   docker run --rm --init --stop-timeout 1020 -e OPENAI_API_KEY -v "$PWD:/study:ro" \
#       -v drb-results:/results -v drb-cache:/cache drb-async run --out /results

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/drb
COPY pyproject.toml README.md /src/
COPY drb_async /src/drb_async
RUN /opt/drb/bin/pip install --no-cache-dir "/src[cluster]"

FROM build AS build-browser
RUN /opt/drb/bin/pip install --no-cache-dir "/src[cluster,browser]"

FROM python:3.11-slim-bookworm AS base
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 drb && install -d -o drb -g drb /study /results /cache
COPY docker/unattended.py /opt/unattended.py
ENV PATH=/opt/drb/bin:$PATH XDG_CACHE_HOME=/cache PYTHONUNBUFFERED=1
WORKDIR /study
ENTRYPOINT ["drb-async"]
CMD ["--help"]

FROM base AS browser
RUN apt-get update && apt-get install -y --no-install-recommends chromium && rm -rf /var/lib/apt/lists/*
COPY --from=build-browser /opt/drb /opt/drb
USER 1000:1000

# The last stage is the default.
FROM base AS slim
COPY --from=build /opt/drb /opt/drb
USER 1000:1000
