# Warmer as a cluster on one machine. See docs/deployment.md.
#
#   make .env                  writes the secrets, once
#   docker compose up --build --wait
#   docker compose exec gateway warmer keys create --scope admin
#
# `make cluster` and the tests start these same commands and variables as local processes.
name: warmer

x-service: &service
  image: warmer:local
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  # A later file overrides an earlier one, and `environment` overrides them all. So the stores'
  # defaults are in files too, where the user's warmer.env can take their place.
  env_file:
    - deploy/compose/catalog.env
    - deploy/compose/stores.env
    - &own-settings {path: warmer.env, required: false}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    s3: {condition: service_healthy, required: false}

x-address: &address
  WARMER_HOST: 0.0.0.0
  WARMER_PORT: "8000"

x-trust: &trust
  WARMER_CLUSTER_SECRET: ${CLUSTER_SECRET:?run make .env}

services:
  gateway:
    <<: *service
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        EXTRAS: ${EXTRAS:-}
    command: [warmer, gateway]
    env_file: [deploy/compose/catalog.env, *own-settings]
    environment:
      <<: [*address, *trust]
      WARMER_INGEST_URLS: http://ingest:8000
      WARMER_QUERY_URLS: http://query:8000
      WARMER_METRICS_PORT: "9000"  # not published
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]

  ingest:
    <<: *service
    command: [warmer, ingest-service]
    environment:
      <<: [*address, *trust]
    volumes: ["files:/var/lib/warmer/files", "models:/var/lib/warmer/models"]
    deploy: {replicas: 2}

  query:
    <<: *service
    command: [warmer, query-service]
    environment:
      <<: [*address, *trust]
      WARMER_INGEST_URLS: http://ingest:8000
    volumes: ["files:/var/lib/warmer/files"]
    deploy: {replicas: 2}

  worker:
    <<: *service
    command: [warmer, worker]
    environment:
      <<: *address
    volumes: ["files:/var/lib/warmer/files", "models:/var/lib/warmer/models"]
    deploy: {replicas: 2}

  postgres:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: warmer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes: ["catalog:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, warmer]
      interval: 2s
      retries: 60

  # It holds nothing that must last. Only cached vectors have a TTL, so only they are evicted.
  redis:
    image: redis:7.0
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?run make .env}
      - --save
      - ""
      - --maxmemory
      - 512mb
      - --maxmemory-policy
      - volatile-lru
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 60

  # Only for trying S3: it acknowledges writes before they are on disk.
  # Only its S3 port asks for a key, so the others stay on the container's loopback.
  s3:
    profiles: [s3]
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -s3
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -master.volumePreallocate=false  # the image's default takes gigabytes for an empty bucket
      - -volume.max=1000
      - -volume.minFreeSpace=100MiB
    environment:
      AWS_ACCESS_KEY_ID: warmer
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run make .env}
    volumes: ["blobs:/data"]
    healthcheck:
      # Also makes the bucket, if it is missing.
      test: >-
        wget -qO- http://127.0.0.1:8333/status &&
        { wget -qO- http://127.0.0.1:8888/buckets/warmer/ ||
        echo s3.bucket.create -name warmer | weed shell -master=127.0.0.1:9333; }
      interval: 5s
      retries: 60

volumes:
  catalog:
  files:
  blobs:
  models:
