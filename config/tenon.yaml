# Tenon's configuration, for --config. Every key is optional, and an unknown one is an error.
# docs/configuration.md has the details.

# How pods are steered to the nodes that were bought for them: nominate, bind or off.
placement: nominate

# act, or observe to report voluntary moves and make none. A running daemon follows this key.
disruption: act

# For every node that Tenon launches, beside its pool's own labels and taints.
nodes:
  labels:
    example.com/owner: platform
  # As key[=value]:Effect, or as Kubernetes objects. Pods must tolerate these to get a node at all.
  taints: []
  # Only on spot nodes. With "spot=true:NoSchedule", a pod gets a spot node only if it tolerates that.
  spotTaints: []

# Over all pools. Resources count capacity, as a NodePool's limits do.
limits:
  nodes: 500
  cpu: 8000
  hourlyCost: 300

# Edits to the catalog, in order. match sees the machine's labels, the pool's and the node class's.
mutators:
  # Never buy bare metal.
  - match: [{key: karpenter.k8s.aws/instance-size, operator: In, values: [metal]}]
    exclude: true

  # A savings plan.
  - match: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]
    price: -18%

  # With no match, every type: a licence fee, memory for an agent outside Kubernetes, a device, and a label.
  - price: "+0.02"
    reserve: {memory: 300Mi}
    capacity: {example.com/fuse: 10}
    labels: {example.com/vetted: "true"}
