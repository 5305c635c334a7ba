# A coordinator, PostgreSQL, Valkey and two workers. The first start is in docs/deploy.zh-CN.md.
name: zhaoban

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-zhaoban: &zhaoban
  <<: *service
  image: zhaoban
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 60s

# Gives a worker its own join token, once. The admin token stays in the coordinator's volume.
x-invite: &invite
  <<: *zhaoban
  restart: "no"
  command:
    - sh
    - -c
    - test -s /node/token || zhaoban node add "$$NODE" --coordinator http://coordinator:8700 --save /node/token
  depends_on:
    coordinator: {condition: service_healthy}

services:
  coordinator:
    <<: *zhaoban
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: ${REGISTRY:-}python:3.11-slim-bookworm
        PIP_INDEX_URL: ${PIP_INDEX_URL:-}
        EXTRAS: postgres${EXTRAS:+,}${EXTRAS:-}
        APT_MIRROR: ${APT_MIRROR:-}
        APT_PACKAGES: ${APT_PACKAGES:-}
    command: [zhaoban, serve, --host, 0.0.0.0, --port, "8700"]
    hostname: coordinator
    environment:
      ZHAOBAN_DATABASE_URL: postgresql://zhaoban:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/zhaoban
      # Nodes are told this address, so for other machines it must be one that they reach.
      ZHAOBAN_REDIS_URL: redis://:${VALKEY_PASSWORD:?set it in .env}@${NODES_ADDRESS:-valkey}:8701/0
    ports: ["${LISTEN:-127.0.0.1}:8700:8700"]
    networks: [default, database]
    volumes: ["./workspace:/workspace", "state:/workspace/state"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8700/healthz')"]
      interval: 5s
      start_period: 120s
    depends_on:
      postgres: {condition: service_healthy}
      valkey: {condition: service_started}

  postgres:
    <<: *service
    image: ${REGISTRY:-}postgres:17
    environment:
      POSTGRES_USER: zhaoban
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, zhaoban]
      interval: 3s
      start_period: 60s

  valkey:
    <<: *service
    image: ${REGISTRY:-}valkey/valkey:8
    user: valkey
    # The password goes in on standard input, so that no process list shows it.
    command:
      - sh
      - -c
      - |
        exec valkey-server - --port 8701 --save "" <<END
        requirepass $$VALKEY_PASSWORD
        END
    environment:
      VALKEY_PASSWORD: ${VALKEY_PASSWORD:?set it in .env}
    ports: ["${NODES_ADDRESS:-127.0.0.1}:8701:8701"]

  invite-1:
    <<: *invite
    environment: {NODE: worker-1}
    volumes: ["state:/workspace/state:ro", "worker-1:/node"]

  invite-2:
    <<: *invite
    environment: {NODE: worker-2}
    volumes: ["state:/workspace/state:ro", "worker-2:/node"]

  # A worker reads the workspace, and has a state/ of its own for its token and its ledger.
  worker-1:
    <<: *zhaoban
    command: [zhaoban, worker, --name, worker-1, --coordinator, "http://coordinator:8700", --slots, "2"]
    hostname: worker-1
    volumes: ["./workspace:/workspace:ro", "worker-1:/workspace/state"]
    depends_on:
      invite-1: {condition: service_completed_successfully}

  worker-2:
    <<: *zhaoban
    command: [zhaoban, worker, --name, worker-2, --coordinator, "http://coordinator:8700", --slots, "2"]
    hostname: worker-2
    volumes: ["./workspace:/workspace:ro", "worker-2:/workspace/state"]
    depends_on:
      invite-2: {condition: service_completed_successfully}

networks:
  default:
  database:
    internal: true

volumes:
  state:
  postgres:
  worker-1:
  worker-2:
