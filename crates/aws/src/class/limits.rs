//! The bounds that both the schema and the checks at run time state. Paths start at the spec, and `[]` is each item.

pub(super) const NUMBERS: [(&str, i32, i32); 8] = [
    ("blockDeviceMappings.[].ebs.volumeInitializationRate", 100, 300),
    ("metadataOptions.httpPutResponseHopLimit", 1, 64),
    ("networkInterfaces.[].networkCardIndex", 0, i32::MAX),
    ("networkInterfaces.[].deviceIndex", 0, i32::MAX),
    ("connectionTracking.tcpEstablishedTimeout", 60, 432_000),
    ("connectionTracking.udpStreamTimeout", 60, 180),
    ("connectionTracking.udpTimeout", 30, 60),
    ("ipPrefixCount", 0, i32::MAX),
];

/// The lists that must have an item, each with an example of one.
pub(super) const REQUIRED: [(&str, &str); 3] = [
    ("subnetSelectorTerms", "tags: {karpenter.sh/discovery: CLUSTER}"),
    ("securityGroupSelectorTerms", "tags: {karpenter.sh/discovery: CLUSTER}"),
    ("amiSelectorTerms", "alias: al2023@latest"),
];

pub(super) const TERM_LISTS: [&str; 4] =
    ["subnetSelectorTerms", "securityGroupSelectorTerms", "amiSelectorTerms", "capacityReservationSelectorTerms"];
pub(super) const MOST_TERMS: usize = 30;
pub(super) const MOST_TERM_TAGS: usize = 20;
pub(super) const OTHER_LISTS: [(&str, usize); 2] = [("blockDeviceMappings", 50), ("networkInterfaces", 150)];
pub(super) const LONGEST_ALIAS: usize = 30;

/// Each field that holds an ID, and what the ID starts with.
pub(super) const IDS: [(&str, &str); 5] = [
    ("subnetSelectorTerms.[].id", "subnet-"),
    ("securityGroupSelectorTerms.[].id", "sg-"),
    ("amiSelectorTerms.[].id", "ami-"),
    ("capacityReservationSelectorTerms.[].id", "cr-"),
    ("placementGroupSelector.id", "pg-"),
];

/// The tags by which instances are known as a cluster's.
pub(super) const OWN_TAGS: [&str; 4] =
    ["eks:eks-cluster-name", "karpenter.sh/nodepool", "karpenter.sh/nodeclaim", super::CLASS_LABEL];
pub(super) const OWN_TAG_PREFIX: &str = "kubernetes.io/cluster";
