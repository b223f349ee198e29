# For charts/tenon. Put your own in place of the capitals.
provider: aws
settings:
  clusterName: CLUSTER
  interruptionQueue: QUEUE
serviceAccount:
  name: karpenter
  annotations:
    # Not needed with EKS Pod Identity.
    eks.amazonaws.com/role-arn: arn:aws:iam::ACCOUNT:role/ROLE
