# One image for heads, workers and drivers. From the repository's root:
#     docker build --file deploy/Dockerfile --tag simorph:0.1.0 .
FROM python:3.11-slim

# KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir /source "ray[default]"

RUN useradd --create-home --uid 1000 simorph \
    && install --directory --owner=simorph --group=simorph /suite /store

ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /suite
VOLUME /store
CMD ["simorph", "--help"]
