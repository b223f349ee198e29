apiVersion: v2
name: tenon
description: A Kubernetes node autoscaler that takes Karpenter's place
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
