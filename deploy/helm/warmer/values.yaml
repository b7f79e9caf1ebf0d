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

# A ReadWriteMany volume for downloaded models. Without it, each new pod downloads them again.
models:
  existingClaim: ""

# The connections to PostgreSQL that Warmer may open in all. They are shared out evenly among the
# pods that run at full scale. PostgreSQL's default max_connections leaves 97.
postgresConnections: 97

# Other environment variables, for every service. A component may have `settings` of its own.
settings: {}

# More volumes, such as media roots or certificates, as a Pod and a container list them.
# These are for every service; a component may add its own under the same two names.
extraVolumes: []
extraVolumeMounts: []

# Kubernetes gives a ReadWriteMany volume to `fsGroup` only if its CSI driver has
# `fsGroupPolicy: File`. Otherwise name the volume's owner here, or its group in
# `supplementalGroups`. A pod that cannot write to its volumes does not start, and says so.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

serviceAccountName: ""
shutdownSeconds: 20

# Each becomes a Deployment. `replicas` is the fewest; it scales on CPU use up to `maxReplicas`.
# More replicas than these need more `postgresConnections`.
# Warmer and PyTorch each take a thread for every core of `resources.limits.cpu`. Without a
# limit they go by `resources.requests.cpu`, and take at least two.
# A worker with `queuedJobsPerReplica` also scales on the external metric warmer_jobs.
components:
  gateway:
    command: gateway
    replicas: 2
    maxReplicas: 2
    resources:
      requests: {cpu: 250m, memory: 384Mi}
  ingest:
    command: ingest-service
    replicas: 2
    maxReplicas: 3
    resources:
      requests: {cpu: 500m, memory: 1Gi}
  query:
    command: query-service
    replicas: 2
    maxReplicas: 4
    resources:
      requests: {cpu: "1", memory: 2Gi}
  batch-worker:
    command: worker
    queues: [batches]
    replicas: 2
    maxReplicas: 3
    queuedJobsPerReplica: 0
    resources:
      requests: {cpu: "1", memory: 512Mi}
  import-worker:
    command: worker
    queues: [imports, exports, upkeep]
    replicas: 1
    maxReplicas: 2
    queuedJobsPerReplica: 0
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
  # These are for ingress-nginx, which by default refuses a body over 1 MB and waits for 60 s.
  # The gateway has its own limits on bodies. Give another controller the same orders.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "180"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "180"
