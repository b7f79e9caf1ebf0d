# PostgreSQL, Redis and the blob store are yours to provide. See docs/deployment.md.

image:
  repository: ""  # required: where you pushed the image built from deploy/Dockerfile
  tag: ""  # the chart's appVersion by default
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret with WARMER_DATABASE_URL, WARMER_REDIS_URL and WARMER_CLUSTER_SECRET, and
# for S3 WARMER_S3_ACCESS_KEY_ID and WARMER_S3_SECRET_ACCESS_KEY.
existingSecret: ""

# One of the two is required.
blobs:
  url: ""  # s3://BUCKET/PREFIX
  existingClaim: ""  # a ReadWriteMany volume

# Other WARMER_* variables, for every service.
settings: {}

serviceAccountName: ""
shutdownSeconds: 20

# Each becomes a Deployment. `replicas` is the fewest; it scales on CPU use up to `maxReplicas`.
# A worker with `queuedJobsPerReplica` also scales on the external metric warmer_jobs.
components:
  gateway:
    command: gateway
    replicas: 2
    maxReplicas: 6
    resources:
      requests: {cpu: 250m, memory: 384Mi}
  ingest:
    command: ingest-service
    replicas: 2
    maxReplicas: 6
    settings: {WARMER_THREADS: 2}
    resources:
      requests: {cpu: 500m, memory: 1Gi}
  query:
    command: query-service
    replicas: 2
    maxReplicas: 10
    settings: {WARMER_THREADS: 2}
    resources:
      requests: {cpu: "1", memory: 2Gi}
  batch-worker:
    command: worker
    queues: [batches]
    replicas: 2
    maxReplicas: 10
    queuedJobsPerReplica: 0
    settings: {WARMER_THREADS: 2}
    resources:
      requests: {cpu: "1", memory: 512Mi}
  import-worker:
    command: worker
    queues: [imports, exports, upkeep]
    replicas: 1
    maxReplicas: 6
    queuedJobsPerReplica: 0
    settings: {WARMER_THREADS: 2}
    resources:
      requests: {cpu: "2", memory: 3Gi}

targetCpuPercent: 70

service:
  type: ClusterIP
  port: 80

ingress:
  host: ""  # none without it
  className: ""
  tlsSecret: ""
  annotations: {}
