# Copy .env.example to .env and fill in its three secrets. Then:
#   docker compose up --build                                 workers on the CPU
#   docker compose --profile gpu up --build --scale worker=0  workers on an NVIDIA GPU
name: crosscut

x-settings: &settings
  CROSSCUT_DATABASE_URL: postgresql+psycopg://crosscut:${POSTGRES_PASSWORD:?set it in .env}@postgres/crosscut
  CROSSCUT_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
  # Each of these is passed on if it is set.
  CROSSCUT_CORS_ORIGINS:
  CROSSCUT_LEASE_SECONDS:
  CROSSCUT_LOG_LEVEL:
  CROSSCUT_MAX_CELLS:
  CROSSCUT_MAX_COLUMNS:
  CROSSCUT_MAX_DRAWS:
  CROSSCUT_MAX_FACTOR_BYTES:
  CROSSCUT_MAX_JSON_BYTES:
  CROSSCUT_MAX_NETWORK_WEIGHTS:
  CROSSCUT_MAX_PAGE_ROWS:
  CROSSCUT_MAX_QUEUED_JOBS:
  CROSSCUT_MAX_RESAMPLES:
  CROSSCUT_MAX_ROWS:
  CROSSCUT_MAX_SCORE_BYTES:
  CROSSCUT_MAX_UNPACKED_BYTES:
  CROSSCUT_MAX_UPLOAD_BYTES:
  CROSSCUT_MAX_WORKBOOK_BYTES:
  CROSSCUT_THREADS:
  CROSSCUT_WORKER_MEMORY_BYTES:

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

x-check: &check
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 20s

x-worker: &worker
  <<: *service
  stop_grace_period: 15s
  # The command exits if one of its workers does. This checks that they can reach the store and the broker.
  healthcheck:
    <<: *check
    test: [CMD, crosscut, check]
    interval: 60s
    timeout: 20s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: crosscut
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      # Over TCP, because the server that first sets up the database answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crosscut]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes:
      - redis:/data
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  migrate:
    build: .
    command: [migrate]
    environment: *settings
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  api:
    <<: *service
    command: [api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      CROSSCUT_API_KEY: ${CROSSCUT_API_KEY:?set it in .env}
    ports:
      - ${CROSSCUT_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health/ready')"]

  worker:
    <<: *worker
    command: [worker]
    environment:
      <<: *settings
      CROSSCUT_DEVICE: cpu

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        TORCH: cuda
    command: [worker, --workers, "2"]
    environment:
      <<: *settings
      CROSSCUT_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  postgres:
  redis:
