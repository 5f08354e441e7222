# A small fleet on one Linux machine: Temporal on PostgreSQL, S3, and two workers. See docs/operations.md.
# Temporal has no login here, so its ports are published on loopback only.
name: steadyhands

x-worker: &worker
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    namespace: { condition: service_completed_successfully }
    s3: { condition: service_healthy }

x-worker-environment: &worker-environment
  TEMPORAL_ADDRESS: temporal:7233
  STEADY_STORE_URL: s3://steady/fleet
  STEADY_STORE_ENDPOINT: http://s3:8333
  AWS_ACCESS_KEY_ID: steady
  AWS_SECRET_ACCESS_KEY: &s3-secret ${S3_SECRET:?set it in .env}
  STEADY_LLM_MODEL: ${STEADY_LLM_MODEL:?set it in .env}
  STEADY_LLM_BASE_URL: ${STEADY_LLM_BASE_URL:-}
  STEADY_LLM_API_KEY: ${STEADY_LLM_API_KEY:-}

x-admin: &admin
  image: temporalio/admin-tools:1.31.0
  volumes: ["./deploy/temporal.sh:/temporal.sh:ro"]
  entrypoint: [/bin/sh, /temporal.sh]

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 2s
      retries: 60

  schema:
    <<: *admin
    command: [schema]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: 5432
      SQL_USER: temporal
      SQL_PASSWORD: *postgres-password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *postgres-password
      BIND_ON_IP: 0.0.0.0
    volumes: ["./deploy/dynamicconfig.yaml:/etc/temporal/config/dynamicconfig/docker.yaml:ro"]
    ports: ["127.0.0.1:7233:7233"]
    depends_on:
      schema: { condition: service_completed_successfully }

  namespace:
    <<: *admin
    command: [namespace]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on: [temporal]

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    depends_on: [temporal]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for credentials, so the others stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    environment:
      AWS_ACCESS_KEY_ID: steady
      AWS_SECRET_ACCESS_KEY: *s3-secret
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      # It is healthy once it has the bucket, which only a shell inside the container can ask the master for.
      test: >-
        wget -q -O /dev/null http://127.0.0.1:8333/healthz && { [ -e /data/bucket-made ] ||
        { echo 's3.bucket.create -name steady' | weed shell -master=127.0.0.1:9333 | grep -q created && touch /data/bucket-made; }; }
      interval: 5s
      retries: 60

  # A worker is known by its home, so each has a service of its own in place of replicas.
  worker-a:
    <<: *worker
    environment:
      <<: *worker-environment
      STEADY_HOME: /var/lib/steady/a
    volumes: ["/var/lib/steady/a:/var/lib/steady/a", "/var/run/docker.sock:/var/run/docker.sock"]
    ports: ["127.0.0.1:9091:9090"]

  worker-b:
    <<: *worker
    environment:
      <<: *worker-environment
      STEADY_HOME: /var/lib/steady/b
    volumes: ["/var/lib/steady/b:/var/lib/steady/b", "/var/run/docker.sock:/var/run/docker.sock"]
    ports: ["127.0.0.1:9092:9090"]

volumes:
  postgres:
  s3:
