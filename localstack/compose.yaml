# UNTESTED: this file has never been run, because the project's own machines have no Docker engine.
# `localstack/emulators up` is the tested way. This starts the same servers, on the same ports, with the same buckets,
# so `localstack/emulators env` fits it too.
services:
  localstack:
    image: localstack/localstack:4.14.0
    ports: ["127.0.0.1:4566:4566"]
    environment: { SERVICES: s3, DISABLE_EVENTS: "1", SKIP_SSL_CERT_DOWNLOAD: "1" }
    post_start:
      - command: [sh, -c, "until awslocal s3 mb s3://test; do sleep 1; done"]

  azurite:
    image: mcr.microsoft.com/azure-storage/azurite:3.38.0
    ports: ["127.0.0.1:10000:10000"]
    command: azurite-blob --blobHost 0.0.0.0 --inMemoryPersistence --disableTelemetry --skipApiVersionCheck

  azurite-container:
    image: mcr.microsoft.com/azure-cli
    network_mode: service:azurite
    restart: on-failure:10
    environment: { AZURE_CORE_COLLECT_TELEMETRY: "false" }
    command: az storage container create --name test --connection-string UseDevelopmentStorage=true

  minio:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    ports: ["127.0.0.1:9000:9000"]
    environment: { MINIO_ROOT_USER: test, MINIO_ROOT_PASSWORD: testtest, MINIO_UPDATE: "off", MINIO_BROWSER: "off" }
    command: server /data
    post_start:
      - command:
          - sh
          - -c
          - until mc alias set here http://127.0.0.1:9000 test testtest; do sleep 1; done;
            mc mb here/test && mc anonymous set public here/test
