//! The fields that take one of a few words.

use tenon_cloud::choice;

choice!(Family {
    Al2 = "AL2",
    Al2023 = "AL2023",
    Bottlerocket = "Bottlerocket",
    Custom = "Custom",
    Windows2019 = "Windows2019",
    Windows2022 = "Windows2022",
    Windows2025 = "Windows2025"
});
choice!(Switch { Enabled = "enabled", Disabled = "disabled" });
choice!(HttpTokens { Required = "required", Optional = "optional" });
choice!(InstanceStorePolicy { Raid0 = "RAID0" });
choice!(InterfaceType { Interface = "interface", EfaOnly = "efa-only" });
choice!(MatchCriteria { Open = "open", Targeted = "targeted" });
choice!(ReservationType { Default = "default", CapacityBlock = "capacity-block" });
choice!(ReservationState { Active = "active", Expiring = "expiring" });
choice!(VolumeType { Standard = "standard", Io1 = "io1", Io2 = "io2", Gp2 = "gp2", Gp3 = "gp3", Sc1 = "sc1", St1 = "st1" });

impl Family {
    pub fn is_windows(self) -> bool {
        self.windows_build().is_some()
    }

    pub fn windows_build(self) -> Option<&'static str> {
        match self {
            Self::Windows2019 => Some("10.0.17763"),
            Self::Windows2022 => Some("10.0.20348"),
            Self::Windows2025 => Some("10.0.26100"),
            Self::Al2 | Self::Al2023 | Self::Bottlerocket | Self::Custom => None,
        }
    }
}
