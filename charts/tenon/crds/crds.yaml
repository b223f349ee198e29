---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodePool
    plural: nodepools
    singular: nodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.nodeClassRef.name
      name: NodeClass
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.weight
      name: Weight
      priority: 1
      type: integer
    - jsonPath: .status.resources.cpu
      name: CPU
      priority: 1
      type: string
    - jsonPath: .status.resources.memory
      name: Memory
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A NodePool is a kind of node that may be launched for pending pods.
        properties:
          spec:
            description: Which nodes may be launched, how many, and when they may be retired.
            properties:
              disruption:
                default:
                  budgets:
                  - nodes: 10%
                  consolidateAfter: 0s
                  consolidationPolicy: WhenEmptyOrUnderutilized
                description: When nodes may be retired by choice.
                properties:
                  budgets:
                    default:
                    - nodes: 10%
                    description: >-
                      Caps on how many nodes are disrupted at once. The smallest that is active
                      applies.
                    items:
                      properties:
                        duration:
                          description: How long it stays active, in hours and minutes.
                          nullable: true
                          pattern: ^([0-9]+h|[0-9]+m|[0-9]+h[0-9]+m)(0s)?$
                          type: string
                        nodes:
                          default: 10%
                          description: A number of nodes, or a percentage of the pool, rounded up.
                          pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                          type: string
                        reasons:
                          description: The reasons that it applies to. Unset, it applies to all.
                          items:
                            enum:
                            - Underutilized
                            - Empty
                            - Drifted
                            type: string
                          maxItems: 50
                          nullable: true
                          type: array
                          x-kubernetes-list-type: set
                        schedule:
                          description: "When it becomes active: five cron fields in UTC, or a name such as `@daily`. Unset, it is always active."
                          nullable: true
                          pattern: ^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*(\S+\s+){4}\S+\s*)$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give both schedule and duration, or neither
                        rule: has(self.schedule) == has(self.duration)
                    maxItems: 50
                    type: array
                  consolidateAfter:
                    default: 0s
                    description: How long a node's pods must stay the same before it is consolidated, or `Never`.
                    pattern: ^(([0-9]+[smh])+|Never)$
                    type: string
                  consolidationPolicy:
                    default: WhenEmptyOrUnderutilized
                    description: Which nodes may be consolidated.
                    enum:
                    - WhenEmpty
                    - WhenEmptyOrUnderutilized
                    - Balanced
                    type: string
                type: object
              limits:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: >-
                  Caps on the summed capacity of the pool's nodes. The key `nodes` caps their
                  number.
                type: object
              replicas:
                description: A fixed number of nodes, whatever pods there are.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
              template:
                description: What each of the pool's claims and nodes is made from.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for each node.
                        nullable: true
                        type: object
                      labels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels for each node.
                        maxProperties: 100
                        nullable: true
                        type: object
                        x-kubernetes-validations:
                        - message: "this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type"
                          messageExpression: "'%s: this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type'.format([self.filter(key, !(key != 'kubernetes.io/hostname' && (key in [\"karpenter.sh/capacity-type\"] || !(key.startsWith('karpenter.sh/') || key.contains('.karpenter.sh/')))))[0]])"
                          rule: >-
                            self.all(key, key != 'kubernetes.io/hostname' && (key in
                            ["karpenter.sh/capacity-type"] || !(key.startsWith('karpenter.sh/') || key.contains('.karpenter.sh/'))))
                    type: object
                  spec:
                    properties:
                      expireAfter:
                        default: 720h
                        description: The age at which a node is deleted, or `Never`.
                        pattern: ^(([0-9]+[smh])+|Never)$
                        type: string
                      nodeClassRef:
                        description: The provider's object that says how a machine is set up.
                        properties:
                          group:
                            minLength: 1
                            pattern: ^[^/]*$
                            type: string
                          kind:
                            minLength: 1
                            type: string
                          name:
                            minLength: 1
                            type: string
                        required:
                        - group
                        - kind
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: the group and kind of nodeClassRef cannot change
                          rule: self.group == oldSelf.group && self.kind == oldSelf.kind
                      requirements:
                        description: What every machine of the pool must meet.
                        items:
                          description: A condition on one label of a node.
                          properties:
                            key:
                              maxLength: 316
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: "this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type"
                                messageExpression: "'%s: this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type'.format([self])"
                                rule: >-
                                  self != 'kubernetes.io/hostname' && (self in ["karpenter.sh/capacity-type"] ||
                                  !(self.startsWith('karpenter.sh/') || self.contains('.karpenter.sh/')))
                            minValues:
                              description: >-
                                The instance types that a claim may become must span this many values of the
                                label.
                              format: int64
                              maximum: 50.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - Gte
                              - Lte
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: the operator In needs at least one value
                            rule: self.operator != 'In' || (has(self.values) && size(self.values) > 0)
                          - message: Gt, Lt, Gte and Lte need exactly one value, a whole number that is not negative
                            rule: "!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)"
                          - message: the operator In needs at least minValues values
                            rule: >-
                              self.operator != 'In' || !has(self.minValues) || !has(self.values) ||
                              size(self.values) >= self.minValues
                        maxItems: 100
                        type: array
                      startupTaints:
                        description: >-
                          Taints that something on the node removes as it starts. Pods need not tolerate
                          them.
                        items:
                          description: Keeps pods off a node unless they tolerate it.
                          properties:
                            effect:
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              minLength: 1
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            timeAdded:
                              description: >-
                                Time is a wrapper around time.Time which supports correct marshaling to YAML
                                and JSON.  Wrappers are provided for many of the factory methods that the time
                                package offers.
                              format: date-time
                              nullable: true
                              type: string
                            value:
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        nullable: true
                        type: array
                      taints:
                        description: Taints for each node.
                        items:
                          description: Keeps pods off a node unless they tolerate it.
                          properties:
                            effect:
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              minLength: 1
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            timeAdded:
                              description: >-
                                Time is a wrapper around time.Time which supports correct marshaling to YAML
                                and JSON.  Wrappers are provided for many of the factory methods that the time
                                package offers.
                              format: date-time
                              nullable: true
                              type: string
                            value:
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        nullable: true
                        type: array
                      terminationGracePeriod:
                        description: >-
                          How long a drain may last before pods are deleted despite their disruption
                          budgets. Unset, it has no deadline.
                        nullable: true
                        pattern: ^([0-9]+[smh])+$
                        type: string
                    required:
                    - nodeClassRef
                    - requirements
                    type: object
                required:
                - spec
                type: object
              weight:
                description: >-
                  Pools of higher weight are tried first, and pools of equal weight compete on
                  price.
                format: int32
                maximum: 100.0
                minimum: 1.0
                nullable: true
                type: integer
            required:
            - template
            type: object
            x-kubernetes-validations:
            - message: "replicas cannot be added or removed: create another pool"
              rule: has(self.replicas) == has(oldSelf.replicas)
            - message: a pool with replicas takes no weight
              rule: "!has(self.replicas) || !has(self.weight)"
            - message: a pool with replicas takes no limit but nodes
              rule: "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)"
          status:
            nullable: true
            properties:
              conditions:
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              nodeClassObservedGeneration:
                description: The generation of the node class that the conditions describe.
                format: int64
                nullable: true
                type: integer
              nodes:
                default: 0
                description: How many nodes the pool has.
                format: int64
                type: integer
              resources:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The summed capacity of the pool's nodes.
                type: object
            type: object
        required:
        - spec
        title: NodePool
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.nodes
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodeClaim
    plural: nodeclaims
    singular: nodeclaim
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type
      name: Type
      type: string
    - jsonPath: .metadata.labels.karpenter\.sh/capacity-type
      name: Capacity
      type: string
    - jsonPath: .metadata.labels.topology\.kubernetes\.io/zone
      name: Zone
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.imageID
      name: ImageID
      priority: 1
      type: string
    - jsonPath: .status.providerID
      name: ID
      priority: 1
      type: string
    - jsonPath: .metadata.labels.karpenter\.sh/nodepool
      name: NodePool
      priority: 1
      type: string
    - jsonPath: .spec.nodeClassRef.name
      name: NodeClass
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A NodeClaim asks for one machine, and follows it until it is gone.
        properties:
          spec:
            description: The machine that is asked for. It cannot change.
            properties:
              expireAfter:
                default: 720h
                description: The age at which the claim is deleted, or `Never`.
                pattern: ^(([0-9]+[smh])+|Never)$
                type: string
              nodeClassRef:
                description: The provider's object that says how a machine is set up.
                properties:
                  group:
                    minLength: 1
                    pattern: ^[^/]*$
                    type: string
                  kind:
                    minLength: 1
                    type: string
                  name:
                    minLength: 1
                    type: string
                required:
                - group
                - kind
                - name
                type: object
              requirements:
                description: What the machine must meet.
                items:
                  description: A condition on one label of a node.
                  properties:
                    key:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: "this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type or karpenter.sh/nodepool"
                        messageExpression: "'%s: this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type or karpenter.sh/nodepool'.format([self])"
                        rule: >-
                          self != 'kubernetes.io/hostname' && (self in ["karpenter.sh/capacity-type",
                          "karpenter.sh/nodepool"] || !(self.startsWith('karpenter.sh/') ||
                          self.contains('.karpenter.sh/')))
                    minValues:
                      description: >-
                        The instance types that a claim may become must span this many values of the
                        label.
                      format: int64
                      maximum: 50.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    operator:
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      - Gt
                      - Lt
                      - Gte
                      - Lte
                      type: string
                    values:
                      items:
                        type: string
                      type: array
                  required:
                  - key
                  - operator
                  type: object
                  x-kubernetes-validations:
                  - message: the operator In needs at least one value
                    rule: self.operator != 'In' || (has(self.values) && size(self.values) > 0)
                  - message: Gt, Lt, Gte and Lte need exactly one value, a whole number that is not negative
                    rule: "!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)"
                  - message: the operator In needs at least minValues values
                    rule: >-
                      self.operator != 'In' || !has(self.minValues) || !has(self.values) ||
                      size(self.values) >= self.minValues
                maxItems: 100
                type: array
              resources:
                properties:
                  requests:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The least that the node must have allocatable.
                    type: object
                type: object
              startupTaints:
                description: Taints that something on the node removes as it starts.
                items:
                  description: Keeps pods off a node unless they tolerate it.
                  properties:
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      minLength: 1
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    timeAdded:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      nullable: true
                      type: string
                    value:
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                type: array
              taints:
                description: Taints for the node.
                items:
                  description: Keeps pods off a node unless they tolerate it.
                  properties:
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      minLength: 1
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    timeAdded:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      nullable: true
                      type: string
                    value:
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                type: array
              terminationGracePeriod:
                description: How long the node's drain may last.
                nullable: true
                pattern: ^([0-9]+[smh])+$
                type: string
            required:
            - nodeClassRef
            - requirements
            type: object
            x-kubernetes-validations:
            - message: spec cannot change
              rule: self == oldSelf
          status:
            nullable: true
            properties:
              allocatable:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: How much of it pods are expected to get.
                type: object
              capacity:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The capacity that the node is expected to have.
                type: object
              conditions:
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              imageID:
                nullable: true
                type: string
              lastPodEventTime:
                description: When a pod last came to the node or left it.
                format: date-time
                nullable: true
                type: string
              nodeName:
                nullable: true
                type: string
              providerID:
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: NodeClaim
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeoverlays.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodeOverlay
    plural: nodeoverlays
    shortNames:
    - overlays
    singular: nodeoverlay
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.weight
      name: Weight
      priority: 1
      type: integer
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A NodeOverlay corrects the price or capacity of some instance types.
        properties:
          spec:
            description: Which offerings are corrected, and how.
            properties:
              capacity:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: Extended resources that the nodes will have.
                type: object
                x-kubernetes-validations:
                - message: cpu, memory, ephemeral-storage and pods cannot be overlaid
                  rule: "!('cpu' in self || 'memory' in self || 'ephemeral-storage' in self || 'pods' in self)"
              price:
                description: The price by the hour.
                nullable: true
                pattern: ^[0-9]+(\.[0-9]+)?$
                type: string
              priceAdjustment:
                description: >-
                  A signed amount or percentage that is added to the price, such as `+0.02` or
                  `-18%`.
                nullable: true
                pattern: ^([+-][0-9]*\.?[0-9]+|\+[0-9]*\.?[0-9]+%|-([0-9]{1,2}(\.[0-9]+)?|100)%)$
                type: string
              requirements:
                description: >-
                  What an offering must meet. The name and labels of the pool that buys it count
                  too.
                items:
                  description: A condition on one label of a node.
                  properties:
                    key:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: "this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type or karpenter.sh/nodepool"
                        messageExpression: "'%s: this key is reserved: use one of your own, or from karpenter.sh only karpenter.sh/capacity-type or karpenter.sh/nodepool'.format([self])"
                        rule: >-
                          self != 'kubernetes.io/hostname' && (self in ["karpenter.sh/capacity-type",
                          "karpenter.sh/nodepool"] || !(self.startsWith('karpenter.sh/') ||
                          self.contains('.karpenter.sh/')))
                    operator:
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      - Gt
                      - Lt
                      - Gte
                      - Lte
                      type: string
                    values:
                      items:
                        type: string
                      type: array
                  required:
                  - key
                  - operator
                  type: object
                  x-kubernetes-validations:
                  - message: the operator In needs at least one value
                    rule: self.operator != 'In' || (has(self.values) && size(self.values) > 0)
                  - message: Gt, Lt, Gte and Lte need exactly one value, a whole number that is not negative
                    rule: "!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)"
                  - message: the operator NotIn needs at least one value
                    rule: self.operator != 'NotIn' || (has(self.values) && size(self.values) > 0)
                maxItems: 100
                type: array
              weight:
                description: Where overlays overlap, the heaviest applies.
                format: int32
                maximum: 10000.0
                minimum: 1.0
                nullable: true
                type: integer
            required:
            - requirements
            type: object
            x-kubernetes-validations:
            - message: give price or priceAdjustment, not both
              rule: "!has(self.price) || !has(self.priceAdjustment)"
          status:
            nullable: true
            properties:
              conditions:
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
            type: object
        required:
        - spec
        title: NodeOverlay
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kwoknodeclasses.karpenter.kwok.sh
spec:
  group: karpenter.kwok.sh
  names:
    categories:
    - karpenter
    kind: KWOKNodeClass
    plural: kwoknodeclasses
    shortNames:
    - kwoknc
    - kwokncs
    singular: kwoknodeclass
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A KWOKNodeClass describes nodes that have no machine behind them.
        properties:
          spec:
            description: How simulated nodes behave.
            properties:
              nodeRegistrationDelay:
                description: How long after its launch a Node appears.
                nullable: true
                pattern: ^([0-9]+[smh])+$
                type: string
            type: object
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: ""
                reason: Ready
                status: "True"
                type: Ready
            nullable: true
            properties:
              conditions:
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
            type: object
        title: KWOKNodeClass
        type: object
    served: true
    storage: true
    subresources:
      status: {}
