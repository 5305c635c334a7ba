# From the project's root:
#   docker build -f deploy/Dockerfile -t zhaoban --build-arg PIP_INDEX_URL=https://MIRROR/simple .
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
ARG PIP_INDEX_URL
# Any of browser, mcp, postgres and voice, with commas between.
ARG EXTRAS=postgres
WORKDIR /source
COPY . .
RUN python -m venv /opt/zhaoban \
    && /opt/zhaoban/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM ${BASE_IMAGE}
ARG APT_MIRROR
# The browser extra needs "chromium-headless-shell fonts-noto-cjk".
ARG APT_PACKAGES
RUN if [ -n "${APT_PACKAGES}" ]; then \
        if [ -n "${APT_MIRROR}" ]; then \
            sed -i "s|^URIs: https\?://[^/]*|URIs: ${APT_MIRROR}|" /etc/apt/sources.list.d/debian.sources; \
        fi \
        && apt-get update \
        && apt-get install -y --no-install-recommends ${APT_PACKAGES} \
        && rm -rf /var/lib/apt/lists/*; \
    fi
# A new volume takes its owner from these folders.
RUN useradd --uid 1000 --user-group --create-home zhaoban \
    && install -d -o zhaoban -g zhaoban -m 700 /workspace /workspace/state /node
COPY --from=build /opt/zhaoban /opt/zhaoban
ENV PATH=/opt/zhaoban/bin:$PATH
USER 1000:1000
WORKDIR /workspace
EXPOSE 8700 8701
CMD ["zhaoban", "up", "--host", "0.0.0.0", "--port", "8700"]
