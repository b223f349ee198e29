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
  name: capacitybuffers.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  names:
    categories:
    - autoscaling
    kind: CapacityBuffer
    plural: capacitybuffers
    shortNames:
    - cb
    singular: capacitybuffer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningStrategy
      name: Strategy
      type: string
    - jsonPath: .status.podTemplateRef.name
      name: PodTemplate
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.conditions[*].type
      name: ConditionsType
      type: string
    - jsonPath: .status.conditions[*].status
      name: ConditionsStatus
      type: string
    - jsonPath: .status.conditions[*].reason
      name: ConditionsReason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A CapacityBuffer keeps room for pods that do not exist yet.
        properties:
          spec:
            description: The shape of one unit of spare room, and how many are kept.
            properties:
              limits:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The most that all the units request together. Alone, it asks for as many as fit.
                nullable: true
                type: object
              percentage:
                description: Units for every hundred replicas of `scalableRef`, rounded up.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              podTemplateRef:
                description: A PodTemplate in this namespace, whose pod is one unit.
                nullable: true
                properties:
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              provisioningStrategy:
                default: buffer.x-k8s.io/active-capacity
                description: How the room is kept. Only the default is served.
                nullable: true
                type: string
              replicas:
                description: A number of units. With `percentage`, the larger counts.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              scalableRef:
                description: >-
                  A Deployment, StatefulSet or ReplicaSet in this namespace, whose pod is one
                  unit.
                nullable: true
                properties:
                  apiGroup:
                    description: "`apps`, which is also the default."
                    nullable: true
                    type: string
                  kind:
                    minLength: 1
                    type: string
                  name:
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
            type: object
            x-kubernetes-validations:
            - message: with podTemplateRef, give replicas or limits
              rule: "!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)"
            - message: give podTemplateRef or scalableRef, not both
              rule: "!has(self.podTemplateRef) || !has(self.scalableRef)"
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
              podTemplateGeneration:
                format: int64
                nullable: true
                type: integer
              podTemplateRef:
                nullable: true
                properties:
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              provisioningStrategy:
                nullable: true
                type: string
              replicas:
                description: The number of units that room is kept for.
                format: int32
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: CapacityBuffer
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ec2nodeclasses.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  names:
    categories:
    - karpenter
    kind: EC2NodeClass
    plural: ec2nodeclasses
    shortNames:
    - ec2nc
    - ec2ncs
    singular: ec2nodeclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.role
      name: Role
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: An EC2NodeClass describes the EC2 instances behind a NodePool's nodes.
        properties:
          spec:
            description: How EC2 instances are launched.
            properties:
              amiFamily:
                description: Decides the form of the user data and the default disks. An alias implies it.
                enum:
                - AL2
                - AL2023
                - Bottlerocket
                - Custom
                - Windows2019
                - Windows2022
                - Windows2025
                - null
                nullable: true
                type: string
              amiSelectorTerms:
                items:
                  properties:
                    alias:
                      description: >-
                        An EKS image as `family@version`, such as `al2023@latest` or
                        `bottlerocket@v1.50.0`.
                      maxLength: 30
                      nullable: true
                      pattern: ^((al2|al2023|bottlerocket)@.+|windows(2019|2022|2025)@latest)$
                      type: string
                    id:
                      nullable: true
                      pattern: ^ami-[0-9a-z]+$
                      type: string
                    name:
                      nullable: true
                      type: string
                    owner:
                      description: An account's ID, `self`, `amazon` or `aws-marketplace`.
                      nullable: true
                      type: string
                    ssmParameter:
                      description: A parameter whose value is an image's ID.
                      nullable: true
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: "a tag needs a key and a value: * matches any value"
                        rule: self.all(k, k != '' && self[k] != '')
                  type: object
                  x-kubernetes-validations:
                  - message: give alias, id, ssmParameter, name or tags
                    rule: >-
                      has(self.alias) || has(self.id) || has(self.ssmParameter) || has(self.name) ||
                      has(self.tags)
                  - message: an alias or id goes alone in its term
                    rule: "!(has(self.alias) || has(self.id)) || !(has(self.alias) && has(self.id) || has(self.name) || has(self.tags) || has(self.owner))"
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: an alias must be the only term
                  rule: size(self) == 1 || !self.exists(t, has(t.alias))
              associatePublicIPAddress:
                nullable: true
                type: boolean
              blockDeviceMappings:
                items:
                  properties:
                    deviceName:
                      nullable: true
                      type: string
                    ebs:
                      nullable: true
                      properties:
                        deleteOnTermination:
                          nullable: true
                          type: boolean
                        encrypted:
                          nullable: true
                          type: boolean
                        iops:
                          format: int32
                          nullable: true
                          type: integer
                        kmsKeyID:
                          nullable: true
                          type: string
                        snapshotID:
                          nullable: true
                          type: string
                        throughput:
                          description: In MiB/s.
                          format: int32
                          nullable: true
                          type: integer
                        volumeInitializationRate:
                          description: How fast the snapshot is copied in, in MiB/s.
                          format: int32
                          maximum: 300.0
                          minimum: 100.0
                          nullable: true
                          type: integer
                        volumeSize:
                          description: In Gi, G, Ti or T. It is rounded up to whole GiB.
                          nullable: true
                          pattern: ^[1-9][0-9]{0,4}(Gi|G|Ti|T)$
                          type: string
                        volumeType:
                          enum:
                          - standard
                          - io1
                          - io2
                          - gp2
                          - gp3
                          - sc1
                          - st1
                          - null
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give volumeSize or snapshotID
                        rule: has(self.volumeSize) || has(self.snapshotID)
                      - message: volumeInitializationRate needs a snapshotID
                        rule: "!has(self.volumeInitializationRate) || has(self.snapshotID)"
                    rootVolume:
                      description: Whether the kubelet keeps its data here.
                      type: boolean
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: at most one mapping may be the rootVolume
                  rule: size(self.filter(m, has(m.rootVolume) && m.rootVolume)) <= 1
              capacityReservationSelectorTerms:
                items:
                  properties:
                    id:
                      nullable: true
                      pattern: ^cr-[0-9a-z]+$
                      type: string
                    instanceMatchCriteria:
                      enum:
                      - open
                      - targeted
                      - null
                      nullable: true
                      type: string
                    ownerID:
                      nullable: true
                      pattern: ^[0-9]{12}$
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: "a tag needs a key and a value: * matches any value"
                        rule: self.all(k, k != '' && self[k] != '')
                  type: object
                  x-kubernetes-validations:
                  - message: give id alone, or else tags or instanceMatchCriteria
                    rule: >-
                      has(self.id) != (has(self.tags) || has(self.instanceMatchCriteria)) &&
                      !(has(self.id) && has(self.ownerID))
                maxItems: 30
                type: array
              connectionTracking:
                description: Idle timeouts in seconds. A class that sets any uses only Nitro types.
                nullable: true
                properties:
                  tcpEstablishedTimeout:
                    format: int32
                    maximum: 432000.0
                    minimum: 60.0
                    nullable: true
                    type: integer
                  udpStreamTimeout:
                    format: int32
                    maximum: 180.0
                    minimum: 60.0
                    nullable: true
                    type: integer
                  udpTimeout:
                    format: int32
                    maximum: 60.0
                    minimum: 30.0
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: give at least one timeout
                  rule: >-
                    has(self.tcpEstablishedTimeout) || has(self.udpStreamTimeout) ||
                    has(self.udpTimeout)
              context:
                description: Passed to CreateFleet as its Context.
                nullable: true
                type: string
              cpuOptions:
                nullable: true
                properties:
                  nestedVirtualization:
                    enum:
                    - enabled
                    - disabled
                    - null
                    nullable: true
                    type: string
                type: object
              detailedMonitoring:
                nullable: true
                type: boolean
              instanceProfile:
                description: An instance profile of your own, in place of `role`.
                minLength: 1
                nullable: true
                type: string
              instanceStorePolicy:
                description: RAID0 puts the kubelet's data on the machine's own disks, if it has any.
                enum:
                - RAID0
                - null
                nullable: true
                type: string
              ipPrefixCount:
                description: How many address prefixes the primary interface starts with.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              kubelet:
                description: >-
                  Settings that are passed to the kubelet, and that a node's allocatable is
                  worked out from.
                properties:
                  clusterDNS:
                    items:
                      type: string
                    type: array
                  cpuCFSQuota:
                    nullable: true
                    type: boolean
                  evictionHard:
                    additionalProperties:
                      type: string
                    description: A quantity or a percentage for each signal.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        the keys may be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree, pid.available
                      rule: >-
                        self.all(k, k in ["memory.available", "nodefs.available", "nodefs.inodesFree",
                        "imagefs.available", "imagefs.inodesFree", "pid.available"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  evictionMaxPodGracePeriod:
                    description: In seconds.
                    format: int32
                    nullable: true
                    type: integer
                  evictionSoft:
                    additionalProperties:
                      type: string
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        the keys may be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree, pid.available
                      rule: >-
                        self.all(k, k in ["memory.available", "nodefs.available", "nodefs.inodesFree",
                        "imagefs.available", "imagefs.inodesFree", "pid.available"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  evictionSoftGracePeriod:
                    additionalProperties:
                      type: string
                    description: A duration for each signal in `evictionSoft`.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        the keys may be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree, pid.available
                      rule: >-
                        self.all(k, k in ["memory.available", "nodefs.available", "nodefs.inodesFree",
                        "imagefs.available", "imagefs.inodesFree", "pid.available"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  imageGCHighThresholdPercent:
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  imageGCLowThresholdPercent:
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  kubeReserved:
                    additionalProperties:
                      type: string
                    maxProperties: 4
                    type: object
                    x-kubernetes-validations:
                    - message: the keys may be cpu, memory, ephemeral-storage, pid
                      rule: self.all(k, k in ["cpu", "memory", "ephemeral-storage", "pid"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  maxPods:
                    description: By default, as many as the node has addresses for.
                    format: int32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  podsPerCore:
                    description: Caps the pods at this many for each vCPU. Zero sets no cap.
                    format: int32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  systemReserved:
                    additionalProperties:
                      type: string
                    maxProperties: 4
                    type: object
                    x-kubernetes-validations:
                    - message: the keys may be cpu, memory, ephemeral-storage, pid
                      rule: self.all(k, k in ["cpu", "memory", "ephemeral-storage", "pid"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                type: object
                x-kubernetes-validations:
                - message: imageGCHighThresholdPercent must be above imageGCLowThresholdPercent
                  rule: "!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) || self.imageGCHighThresholdPercent > self.imageGCLowThresholdPercent"
                - message: each signal in evictionSoft needs an evictionSoftGracePeriod
                  rule: "!has(self.evictionSoft) || self.evictionSoft.all(k, has(self.evictionSoftGracePeriod) && k in self.evictionSoftGracePeriod)"
                - message: each signal in evictionSoftGracePeriod needs an evictionSoft
                  rule: "!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(k, has(self.evictionSoft) && k in self.evictionSoft)"
              metadataOptions:
                default:
                  httpEndpoint: enabled
                  httpProtocolIPv6: disabled
                  httpPutResponseHopLimit: 1
                  httpTokens: required
                description: >-
                  Access to the instance metadata service. The defaults keep pods from it, unless
                  they use the host's network.
                properties:
                  httpEndpoint:
                    default: enabled
                    enum:
                    - enabled
                    - disabled
                    type: string
                  httpProtocolIPv6:
                    default: disabled
                    enum:
                    - enabled
                    - disabled
                    type: string
                  httpPutResponseHopLimit:
                    default: 1
                    format: int32
                    maximum: 64.0
                    minimum: 1.0
                    type: integer
                  httpTokens:
                    default: required
                    enum:
                    - required
                    - optional
                    type: string
                type: object
              networkInterfaces:
                items:
                  properties:
                    deviceIndex:
                      format: int32
                      minimum: 0.0
                      type: integer
                    interfaceType:
                      enum:
                      - interface
                      - efa-only
                      type: string
                    networkCardIndex:
                      format: int32
                      minimum: 0.0
                      type: integer
                  required:
                  - deviceIndex
                  - interfaceType
                  - networkCardIndex
                  type: object
                maxItems: 150
                type: array
                x-kubernetes-validations:
                - message: card 0, device 0 must be listed, with the interfaceType interface
                  rule: >-
                    size(self) == 0 || self.exists(i, i.networkCardIndex == 0 && i.deviceIndex == 0
                    && i.interfaceType == 'interface')
                - message: a card takes each deviceIndex once, and at most one efa-only interface
                  rule: >-
                    self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex &&
                    (a.deviceIndex == b.deviceIndex || a.interfaceType == 'efa-only' && b.interfaceType
                    == 'efa-only')))
              placementGroupSelector:
                nullable: true
                properties:
                  id:
                    nullable: true
                    pattern: ^pg-[0-9a-z]+$
                    type: string
                  name:
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give exactly one of name and id
                  rule: has(self.name) != has(self.id)
              role:
                description: The nodes' IAM role, for which an instance profile is made.
                minLength: 1
                nullable: true
                type: string
              securityGroupSelectorTerms:
                items:
                  properties:
                    id:
                      nullable: true
                      pattern: ^sg-[0-9a-z]+$
                      type: string
                    name:
                      nullable: true
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: "a tag needs a key and a value: * matches any value"
                        rule: self.all(k, k != '' && self[k] != '')
                  type: object
                  x-kubernetes-validations:
                  - message: give id, name or tags
                    rule: has(self.id) || has(self.name) || has(self.tags)
                maxItems: 30
                minItems: 1
                type: array
              subnetSelectorTerms:
                items:
                  properties:
                    id:
                      nullable: true
                      pattern: ^subnet-[0-9a-z]+$
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: "a tag needs a key and a value: * matches any value"
                        rule: self.all(k, k != '' && self[k] != '')
                  type: object
                  x-kubernetes-validations:
                  - message: give id or tags
                    rule: has(self.id) || has(self.tags)
                maxItems: 30
                minItems: 1
                type: array
              tags:
                additionalProperties:
                  type: string
                description: Put on instances, volumes, network interfaces and launch templates.
                type: object
                x-kubernetes-validations:
                - message: >-
                    a key may not be empty, start with kubernetes.io/cluster or be one of
                    eks:eks-cluster-name, karpenter.sh/nodepool, karpenter.sh/nodeclaim,
                    karpenter.k8s.aws/ec2nodeclass
                  rule: >-
                    self.all(k, k != '' && !k.startsWith('kubernetes.io/cluster') && !(k in
                    ["eks:eks-cluster-name", "karpenter.sh/nodepool", "karpenter.sh/nodeclaim",
                    "karpenter.k8s.aws/ec2nodeclass"]))
              userData:
                description: Merged with the generated user data. The Custom family gets it untouched.
                nullable: true
                type: string
            required:
            - subnetSelectorTerms
            - securityGroupSelectorTerms
            - amiSelectorTerms
            type: object
            x-kubernetes-validations:
            - message: give exactly one of role and instanceProfile
              rule: has(self.role) != has(self.instanceProfile)
            - message: with no alias, give amiFamily
              rule: has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))
            - message: amiFamily must be the alias's family or Custom
              rule: "!has(self.amiFamily) || self.amiFamily == 'Custom' || self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.split('@')[0] == self.amiFamily.lowerAscii())"
          status:
            nullable: true
            properties:
              amis:
                items:
                  properties:
                    deprecated:
                      type: boolean
                    id:
                      type: string
                    name:
                      default: ""
                      type: string
                    requirements:
                      default: []
                      description: The instance types that it suits.
                      items:
                        description: A condition on one label of a node.
                        properties:
                          key:
                            maxLength: 316
                            pattern: >-
                              ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                            type: string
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
                      type: array
                  required:
                  - id
                  type: object
                type: array
              capacityReservations:
                items:
                  properties:
                    availabilityZone:
                      type: string
                    endTime:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      nullable: true
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      enum:
                      - open
                      - targeted
                      type: string
                    instanceType:
                      type: string
                    interruptible:
                      type: boolean
                    ownerID:
                      type: string
                    reservationType:
                      default: default
                      enum:
                      - default
                      - capacity-block
                      type: string
                    state:
                      default: active
                      enum:
                      - active
                      - expiring
                      type: string
                  required:
                  - availabilityZone
                  - id
                  - instanceMatchCriteria
                  - instanceType
                  - ownerID
                  type: object
                type: array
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
              instanceProfile:
                nullable: true
                type: string
              securityGroups:
                items:
                  properties:
                    id:
                      type: string
                    name:
                      default: ""
                      type: string
                  required:
                  - id
                  type: object
                type: array
              subnets:
                items:
                  properties:
                    id:
                      type: string
                    zone:
                      type: string
                    zoneID:
                      default: ""
                      type: string
                  required:
                  - id
                  - zone
                  type: object
                type: array
            type: object
        required:
        - spec
        title: EC2NodeClass
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gcenodeclasses.karpenter.k8s.gcp
spec:
  group: karpenter.k8s.gcp
  names:
    categories:
    - karpenter
    kind: GCENodeClass
    plural: gcenodeclasses
    shortNames:
    - gcenc
    - gcencs
    singular: gcenodeclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A GCENodeClass describes the Compute Engine VMs behind a NodePool's nodes.
        properties:
          spec:
            description: How Compute Engine VMs are launched.
            properties:
              advancedMachineFeatures:
                properties:
                  enableNestedVirtualization:
                    nullable: true
                    type: boolean
                  threadsPerCore:
                    description: With 1, a node has half its machine type's vCPUs, at the same price.
                    format: int32
                    maximum: 2.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                type: object
              autoGPUTaint:
                description: A class that sets it is not Ready. Put the taint on the NodePool.
                type: boolean
              confidentialInstanceType:
                description: A class that sets it uses only the machine families that have the technology.
                enum:
                - SEV
                - SEV_SNP
                - TDX
                - null
                nullable: true
                type: string
              disks:
                description: With no boot disk among them, a VM gets one of 100 GiB.
                items:
                  properties:
                    boot:
                      type: boolean
                    category:
                      description: By default, Compute Engine chooses one that suits the machine type.
                      enum:
                      - pd-standard
                      - pd-balanced
                      - pd-ssd
                      - pd-extreme
                      - hyperdisk-balanced
                      - hyperdisk-balanced-high-availability
                      - hyperdisk-extreme
                      - hyperdisk-ml
                      - hyperdisk-throughput
                      - local-ssd
                      - null
                      nullable: true
                      type: string
                    deviceName:
                      description: A data disk appears as `/dev/disk/by-id/google-NAME`.
                      nullable: true
                      pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                      type: string
                    kmsKeyName:
                      nullable: true
                      pattern: >-
                        ^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+(/cryptoKeyVersions/[^/]+)?$
                      type: string
                    kmsKeyServiceAccount:
                      nullable: true
                      pattern: ^[^@]+@(developer|[^@]+\.iam)\.gserviceaccount\.com$
                      type: string
                    provisionedIOPS:
                      format: int64
                      nullable: true
                      type: integer
                    provisionedThroughput:
                      description: In MiB a second.
                      format: int64
                      nullable: true
                      type: integer
                    secondaryBootImage:
                      description: A class that sets it is not Ready.
                      nullable: true
                      type: string
                    secondaryBootMode:
                      enum:
                      - MODE_UNSPECIFIED
                      - CONTAINER_IMAGE_CACHE
                      - null
                      nullable: true
                      type: string
                    sizeGiB:
                      format: int32
                      minimum: 10.0
                      nullable: true
                      type: integer
                  type: object
                maxItems: 10
                type: array
              gpuDriverVersion:
                description: The NVIDIA driver that GKE installs.
                enum:
                - default
                - latest
                - disabled
                - null
                nullable: true
                type: string
              gpuSharingConfig:
                description: A class that sets it is not Ready.
                nullable: true
                properties:
                  maxSharedClientsPerGPU:
                    format: int32
                    type: integer
                  strategy:
                    enum:
                    - TimeSharing
                    type: string
                required:
                - maxSharedClientsPerGPU
                - strategy
                type: object
              gvnic:
                nullable: true
                properties:
                  enabled:
                    description: True makes every interface gVNIC, and false VirtIO.
                    type: boolean
                required:
                - enabled
                type: object
              imageFamily:
                description: The system on the images. A term's family or alias implies it.
                enum:
                - ContainerOptimizedOS
                - Ubuntu
                - null
                nullable: true
                type: string
              imageSelectorTerms:
                items:
                  description: Has one of `id`, `alias` and `family`.
                  properties:
                    alias:
                      description: "`ContainerOptimizedOS@VERSION` or `Ubuntu@VERSION`: an older way to write `family` and `version`."
                      nullable: true
                      pattern: ^(ContainerOptimizedOS|Ubuntu)@.+$
                      type: string
                    channel:
                      description: "In place of `version`: the release channel to follow. `cluster` is the cluster's own."
                      enum:
                      - rapid
                      - regular
                      - stable
                      - extended
                      - cluster
                      - null
                      nullable: true
                      type: string
                    family:
                      enum:
                      - ContainerOptimizedOS
                      - Ubuntu2404
                      - Ubuntu2204
                      - null
                      nullable: true
                      type: string
                    id:
                      description: As `projects/PROJECT/global/images/NAME`, or the image's URL.
                      nullable: true
                      type: string
                    version:
                      description: "`latest`, or a release such as `125.19216.104.126` or, for Ubuntu, `v20260416`."
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of id, alias and family
                    rule: "[has(self.id), has(self.alias), has(self.family)].exists_one(given, given)"
                  - message: a family needs either version or channel, and they need a family
                    rule: "has(self.family) ? has(self.version) != has(self.channel) : !has(self.version) && !has(self.channel)"
                maxItems: 30
                minItems: 1
                type: array
              kubeletConfiguration:
                description: >-
                  Settings that are passed to the kubelet, and that a node's allocatable is
                  worked out from.
                properties:
                  clusterDNS:
                    items:
                      type: string
                    type: array
                  cpuCFSQuota:
                    nullable: true
                    type: boolean
                  cpuManagerPolicy:
                    enum:
                    - none
                    - static
                    - null
                    nullable: true
                    type: string
                  evictionHard:
                    additionalProperties:
                      type: string
                    description: A quantity or a percentage for each signal.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        the keys may be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree, pid.available
                      rule: >-
                        self.all(k, k in ["memory.available", "nodefs.available", "nodefs.inodesFree",
                        "imagefs.available", "imagefs.inodesFree", "pid.available"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  evictionMaxPodGracePeriod:
                    description: In seconds.
                    format: int32
                    nullable: true
                    type: integer
                  evictionSoft:
                    additionalProperties:
                      type: string
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        the keys may be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree, pid.available
                      rule: >-
                        self.all(k, k in ["memory.available", "nodefs.available", "nodefs.inodesFree",
                        "imagefs.available", "imagefs.inodesFree", "pid.available"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  evictionSoftGracePeriod:
                    additionalProperties:
                      type: string
                    description: A duration for each signal in `evictionSoft`.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        the keys may be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree, pid.available
                      rule: >-
                        self.all(k, k in ["memory.available", "nodefs.available", "nodefs.inodesFree",
                        "imagefs.available", "imagefs.inodesFree", "pid.available"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  failSwapOn:
                    nullable: true
                    type: boolean
                  imageGCHighThresholdPercent:
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  imageGCLowThresholdPercent:
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  kubeReserved:
                    additionalProperties:
                      type: string
                    maxProperties: 4
                    type: object
                    x-kubernetes-validations:
                    - message: the keys may be cpu, memory, ephemeral-storage, pid
                      rule: self.all(k, k in ["cpu", "memory", "ephemeral-storage", "pid"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                  maxParallelImagePulls:
                    description: "Above 1, it needs `serializeImagePulls: false`."
                    format: int32
                    minimum: 1.0
                    nullable: true
                    type: integer
                  maxPods:
                    description: By default, as many as the node has addresses for.
                    format: int32
                    maximum: 512.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  memorySwap:
                    nullable: true
                    properties:
                      swapBehavior:
                        enum:
                        - NoSwap
                        - LimitedSwap
                        - null
                        nullable: true
                        type: string
                    type: object
                  podsPerCore:
                    description: Caps the pods at this many for each vCPU. Zero sets no cap.
                    format: int32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  serializeImagePulls:
                    nullable: true
                    type: boolean
                  shutdownGracePeriod:
                    description: By default, 30s on a Spot VM.
                    nullable: true
                    type: string
                  shutdownGracePeriodCriticalPods:
                    description: The part of `shutdownGracePeriod` that is kept for critical pods.
                    nullable: true
                    type: string
                  systemReserved:
                    additionalProperties:
                      type: string
                    maxProperties: 4
                    type: object
                    x-kubernetes-validations:
                    - message: the keys may be cpu, memory, ephemeral-storage, pid
                      rule: self.all(k, k in ["cpu", "memory", "ephemeral-storage", "pid"])
                    - message: a value may not be negative
                      rule: self.all(k, !self[k].startsWith('-'))
                type: object
                x-kubernetes-validations:
                - message: imageGCHighThresholdPercent must be above imageGCLowThresholdPercent
                  rule: "!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) || self.imageGCHighThresholdPercent > self.imageGCLowThresholdPercent"
                - message: each signal in evictionSoft needs an evictionSoftGracePeriod
                  rule: "!has(self.evictionSoft) || self.evictionSoft.all(k, has(self.evictionSoftGracePeriod) && k in self.evictionSoftGracePeriod)"
                - message: each signal in evictionSoftGracePeriod needs an evictionSoft
                  rule: "!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(k, has(self.evictionSoft) && k in self.evictionSoft)"
              labels:
                additionalProperties:
                  type: string
                description: Put on VMs and their disks, not on Nodes.
                maxProperties: 20
                type: object
              linuxNodeConfig:
                description: A class that asks for huge pages or swap is not Ready.
                properties:
                  hugepages:
                    nullable: true
                    properties:
                      hugepageSize1g:
                        format: int32
                        nullable: true
                        type: integer
                      hugepageSize2m:
                        format: int32
                        nullable: true
                        type: integer
                    type: object
                  swapConfig:
                    nullable: true
                    properties:
                      bootDiskProfile:
                        nullable: true
                        properties:
                          swapSizeGib:
                            format: int64
                            nullable: true
                            type: integer
                        type: object
                      enabled:
                        type: boolean
                      encryptionConfig:
                        nullable: true
                        properties:
                          disabled:
                            nullable: true
                            type: boolean
                        type: object
                    type: object
                type: object
              localSsdMode:
                description: A class that sets Ephemeral is not Ready.
                enum:
                - RawBlock
                - Ephemeral
                - null
                nullable: true
                type: string
              metadata:
                additionalProperties:
                  type: string
                description: Added to the VMs' metadata.
                type: object
              minCpuPlatform:
                description: Such as `Intel Ice Lake`.
                nullable: true
                type: string
              networkConfig:
                properties:
                  additionalNetworkInterfaces:
                    items:
                      properties:
                        network:
                          nullable: true
                          type: string
                        subnetwork:
                          type: string
                      required:
                      - subnetwork
                      type: object
                    maxItems: 7
                    type: array
                  enablePrivateNodes:
                    description: True gives VMs no external address. By default, as the GKE cluster has it.
                    nullable: true
                    type: boolean
                  subnetwork:
                    description: >-
                      As `projects/PROJECT/regions/REGION/subnetworks/NAME`. By default, the GKE
                      cluster's.
                    nullable: true
                    type: string
                type: object
              networkTags:
                items:
                  pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                maxItems: 20
                type: array
              preemptionNoticeDuration:
                description: "How long before a Spot VM is stopped its metadata says so: at most 120s."
                nullable: true
                type: string
              resourceManagerTags:
                additionalProperties:
                  type: string
                maxProperties: 50
                type: object
              serviceAccount:
                description: The email address of the VMs' service account.
                nullable: true
                pattern: ^[^@]+@(developer|[^@]+\.iam)\.gserviceaccount\.com$
                type: string
              shieldedInstanceConfig:
                properties:
                  enableIntegrityMonitoring:
                    nullable: true
                    type: boolean
                  enableSecureBoot:
                    nullable: true
                    type: boolean
                  enableVtpm:
                    nullable: true
                    type: boolean
                type: object
              startupScript:
                description: Joins the VM to a self-managed cluster.
                nullable: true
                type: string
              subnetRangeName:
                description: The subnetwork's secondary range that pods take addresses from.
                nullable: true
                pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                type: string
              subnetRangeNames:
                description: In place of `subnetRangeName`. A class that lists more than one is not Ready.
                items:
                  pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                maxItems: 16
                type: array
            required:
            - imageSelectorTerms
            type: object
            x-kubernetes-validations:
            - message: give subnetRangeName or subnetRangeNames
              rule: "!has(self.subnetRangeName) || !has(self.subnetRangeNames)"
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
              images:
                items:
                  properties:
                    requirements:
                      default: []
                      description: The machine types that it suits.
                      items:
                        description: A condition on one label of a node.
                        properties:
                          key:
                            maxLength: 316
                            pattern: >-
                              ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                            type: string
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
                      type: array
                    sourceImage:
                      description: As `projects/PROJECT/global/images/NAME`.
                      type: string
                  required:
                  - sourceImage
                  type: object
                type: array
            type: object
        required:
        - spec
        title: GCENodeClass
        type: object
    served: true
    storage: true
    subresources:
      status: {}
