# For charts/tenon. Put your own in place of the capitals.
provider: gce
settings:
  projectID: PROJECT
  clusterName: CLUSTER
  clusterLocation: LOCATION
serviceAccount:
  name: karpenter
  annotations:
    iam.gke.io/gcp-service-account: ACCOUNT@PROJECT.iam.gserviceaccount.com
