//! The bounds that both the schema and the checks at run time state. Paths start at the spec, and `[]` is each item.

pub(super) const NUMBERS: [(&str, i32, i32); 4] = [
    ("disks.[].sizeGiB", 10, i32::MAX),
    ("kubeletConfiguration.maxPods", 0, 512),
    ("kubeletConfiguration.maxParallelImagePulls", 1, i32::MAX),
    ("advancedMachineFeatures.threadsPerCore", 1, 2),
];

/// The most that each list or map holds.
pub(super) const COUNTS: [(&str, usize); 7] = [
    ("imageSelectorTerms", 30),
    ("disks", 10),
    ("subnetRangeNames", 16),
    ("networkTags", 20),
    ("networkConfig.additionalNetworkInterfaces", 7),
    ("labels", 20),
    ("resourceManagerTags", 50),
];

/// A regular expression, and what to write in place of text that does not match it.
pub(super) type Form = (&'static str, &'static str);

const NAME: Form =
    ("^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$", "up to 63 lower-case letters, digits and hyphens, starting with a letter");
const ACCOUNT: Form = (
    r"^[^@]+@(developer|[^@]+\.iam)\.gserviceaccount\.com$",
    "an address such as nodes@PROJECT.iam.gserviceaccount.com",
);
const KEY: Form = (
    "^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+(/cryptoKeyVersions/[^/]+)?$",
    "projects/PROJECT/locations/REGION/keyRings/RING/cryptoKeys/KEY",
);

pub(super) const FORMS: [(&str, Form); 8] = [
    ("serviceAccount", ACCOUNT),
    ("subnetRangeName", NAME),
    ("subnetRangeNames.[]", NAME),
    ("networkTags.[]", NAME),
    ("disks.[].deviceName", NAME),
    ("disks.[].kmsKeyName", KEY),
    ("disks.[].kmsKeyServiceAccount", ACCOUNT),
    (
        "imageSelectorTerms.[].alias",
        ("^(ContainerOptimizedOS|Ubuntu)@.+$", "ContainerOptimizedOS@latest or Ubuntu@latest, or pin the version"),
    ),
];

/// The keys that GKE's bootstrap reads, and the one that `startupScript` fills.
pub(super) const OWN_METADATA: [&str; 22] = [
    "cluster-location",
    "cluster-name",
    "cluster-uid",
    "common-psm1",
    "configure-sh",
    "containerd-configure-sh",
    "disable-address-manager",
    "enable-os-login",
    "gci-ensure-gke-docker",
    "gci-metrics-enabled",
    "gci-update-strategy",
    "install-ssh-psm1",
    "instance-template",
    "k8s-node-setup-psm1",
    "kube-env",
    "kube-labels",
    "kubeconfig",
    "kubelet-config",
    "startup-script",
    "user-data",
    "user-profile-psm1",
    "windows-startup-script-ps1",
];
