//! The fields that take one of a few words.

use tenon_cloud::choice;

choice!(ImageFamily { ContainerOptimizedOs = "ContainerOptimizedOS", Ubuntu = "Ubuntu" });
choice!(Family { ContainerOptimizedOs = "ContainerOptimizedOS", Ubuntu2404 = "Ubuntu2404", Ubuntu2204 = "Ubuntu2204" });
choice!(Channel { Rapid = "rapid", Regular = "regular", Stable = "stable", Extended = "extended", Cluster = "cluster" });
choice!(Confidential { Sev = "SEV", SevSnp = "SEV_SNP", Tdx = "TDX" });
choice!(GpuDriver { Default = "default", Latest = "latest", Disabled = "disabled" });
choice!(GpuSharingStrategy { TimeSharing = "TimeSharing" });
choice!(LocalSsdMode { RawBlock = "RawBlock", Ephemeral = "Ephemeral" });
choice!(CpuManagerPolicy { None = "none", Static = "static" });
choice!(SwapBehavior { NoSwap = "NoSwap", LimitedSwap = "LimitedSwap" });
choice!(SecondaryBootMode { Unspecified = "MODE_UNSPECIFIED", ContainerImageCache = "CONTAINER_IMAGE_CACHE" });
choice!(DiskCategory {
    PdStandard = "pd-standard",
    PdBalanced = "pd-balanced",
    PdSsd = "pd-ssd",
    PdExtreme = "pd-extreme",
    HyperdiskBalanced = "hyperdisk-balanced",
    HyperdiskBalancedHighAvailability = "hyperdisk-balanced-high-availability",
    HyperdiskExtreme = "hyperdisk-extreme",
    HyperdiskMl = "hyperdisk-ml",
    HyperdiskThroughput = "hyperdisk-throughput",
    LocalSsd = "local-ssd"
});

impl Family {
    pub fn image_family(self) -> ImageFamily {
        match self {
            Self::ContainerOptimizedOs => ImageFamily::ContainerOptimizedOs,
            Self::Ubuntu2404 | Self::Ubuntu2204 => ImageFamily::Ubuntu,
        }
    }
}

impl ImageFamily {
    /// As GKE's label `gke-os-distribution` spells it.
    pub fn distribution(self) -> &'static str {
        match self {
            Self::ContainerOptimizedOs => "cos",
            Self::Ubuntu => "ubuntu",
        }
    }
}
