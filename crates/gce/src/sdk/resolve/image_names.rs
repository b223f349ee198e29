//! Chooses among GKE's public images by their names.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Image;
use crate::class::Family;

/// An image that VMs can boot from.
#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub name: String,
    pub created: Option<Timestamp>,
    pub deprecated: bool,
}

/// One term's search.
pub(super) struct Search<'a> {
    pub family: Family,
    /// The release of the operating system.
    pub pin: Option<&'a str>,
    /// Only the version's own build will do, and not others of its patch.
    pub exact: bool,
    pub version: Version,
}

/// GKE's `1.34.1-gke.123`, in parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub minor: u32,
    patch: u32,
    build: u64,
}

/// What a name says of its image.
struct Reading {
    arm: bool,
    gpu: Option<bool>,
    /// It counts before the image's age.
    rank: (u32, u32),
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (release, build) = text.split_once("-gke.")?;
        let (minor, patch) = release.strip_prefix("1.")?.split_once('.')?;
        Some(Self { minor: minor.parse().ok()?, patch: patch.parse().ok()?, build: build.parse().ok()? })
    }
}

impl Search<'_> {
    pub fn project(&self) -> &'static str {
        if self.family == Family::ContainerOptimizedOs { "gke-node-images" } else { "ubuntu-os-gke-cloud" }
    }

    /// A regular expression that the names of all candidates match.
    pub fn pattern(&self) -> String {
        match (self.ubuntu_prefix(), self.pin) {
            (Some(prefix), _) => format!("{prefix}.*"),
            (None, Some(pin)) => format!("gke-.*-{}-c-.*", pin.replace('.', "-")),
            (None, None) => format!("gke-1{}{}-.*", self.version.minor, self.version.patch),
        }
    }

    /// The best for each kind of machine. Only a pin selects a deprecated image.
    pub fn choose(&self, listed: &[Listed]) -> Vec<Image> {
        let current = listed.iter().filter(|image| self.pin.is_some() || !image.deprecated);
        let mut read: Vec<_> = current.filter_map(|image| Some((self.read(&image.name)?, image))).collect();
        read.sort_by_key(|&(ref reading, image)| (reading.rank, image.created, &image.name));
        let best: BTreeMap<_, _> = read.into_iter().map(|(Reading { arm, gpu, .. }, own)| ((arm, gpu), own)).collect();
        let source = |image: &Listed| format!("projects/{}/global/images/{}", self.project(), image.name);
        best.into_iter().map(|((arm, gpu), image)| Image { source: source(image), arm, gpu }).collect()
    }

    fn ubuntu_prefix(&self) -> Option<String> {
        let release = match self.family {
            Family::ContainerOptimizedOs => return None,
            Family::Ubuntu2404 => 2404,
            Family::Ubuntu2204 => 2204,
        };
        Some(format!("ubuntu-gke-{release}-1-{}-", self.version.minor))
    }

    /// A name with any other part is that of a special build, such as for cgroup v1, on which a kubelet may not start.
    fn read(&self, name: &str) -> Option<Reading> {
        match self.ubuntu_prefix() {
            Some(prefix) => self.read_ubuntu(name.strip_prefix(&prefix)?),
            None => self.read_cos(name),
        }
    }

    /// As `arm64-v20260416a`. The names of 22.04 leave amd64 out.
    fn read_ubuntu(&self, rest: &str) -> Option<Reading> {
        let (arch, release) = rest.split_once('-').unwrap_or(("amd64", rest));
        let date = release.strip_prefix('v')?;
        let is_dated = is_number(date.strip_suffix(|last: char| last.is_ascii_lowercase()).unwrap_or(date));
        let suits = is_dated && matches!(arch, "amd64" | "arm64") && self.pin.is_none_or(|pin| pin == release);
        suits.then_some(Reading { arm: arch == "arm64", gpu: None, rank: Default::default() })
    }

    /// As `gke-1309-gke1046000-cos-arm64-113-18244-291-9-c-pre`.
    fn read_cos(&self, name: &str) -> Option<Reading> {
        let (kubernetes, rest) = name.strip_prefix("gke-1")?.split_once("-gke")?;
        let (minor, patch) = kubernetes.split_at_checked(2)?;
        let (minor, patch) = (minor.parse().ok()?, patch.parse().ok()?);
        let (build, rest) = rest.split_once("-cos-")?;
        let version = Version { minor, patch, build: build.parse().ok()? };
        let (arm, rest) = rest.strip_prefix("arm64-").map_or((false, rest), |rest| (true, rest));
        let (release, variant) = rest.split_once("-c-")?;
        let suits = match self.pin {
            // A pin outlasts upgrades of the control plane.
            Some(pin) => pin.replace('.', "-") == release && minor <= self.version.minor,
            None if self.exact => version == self.version,
            None => (minor, patch) == (self.version.minor, self.version.patch),
        };
        let is_plain = release.split('-').all(is_number) && matches!(variant, "pre" | "nvda");
        (suits && is_plain).then_some(Reading { arm, gpu: Some(variant == "nvda"), rank: (minor, patch) })
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sdk::resolve::last_part;

    /// Oldest first. Those of build 900 are deprecated.
    const NAMES: [&str; 17] = [
        "gke-1335-gke900-cos-121-1-2-3-c-pre",
        "gke-1341-gke100-cos-125-1-2-3-c-pre",
        "gke-1341-gke100-cos-125-1-2-3-c-nvda",
        "gke-1341-gke100-cos-arm64-125-1-2-3-c-pre",
        "gke-1341-gke200-cos-125-1-2-4-c-pre",
        "gke-1341-gke900-cos-125-1-2-5-c-pre",
        "gke-1341-gke300-cos-125-1-2-6-c-cgpv1-pre",
        "gke-1341-gke300-cos-gvisor-125-1-2-6-c-pre",
        "gke-1341-gke300-cos-125-1-2-6-c-pre-test",
        "gke-13410-gke100-cos-125-1-2-7-c-pre",
        "gke-1351-gke100-cos-121-1-2-3-c-pre",
        "ubuntu-gke-2404-1-34-amd64-v20260101",
        "ubuntu-gke-2404-1-34-arm64-v20260101",
        "ubuntu-gke-2404-1-34-amd64-v20260202a",
        "ubuntu-gke-2404-1-34-amd64-v20260303-cgroupsv1",
        "ubuntu-gke-2404-1-35-amd64-v20260404",
        "ubuntu-gke-2204-1-34-v20260101",
    ];

    fn chosen(family: Family, pin: Option<&str>, exact: bool) -> Vec<&'static str> {
        let listed = NAMES.iter().zip(0..i32::MAX).map(|(name, second)| Listed {
            name: (*name).into(),
            created: Timestamp::from_second(second.into()).ok(),
            deprecated: name.contains("gke900"),
        });
        let search = Search { family, pin, exact, version: Version::parse("1.34.1-gke.100").unwrap() };
        let images = search.choose(&listed.rev().collect::<Vec<_>>());
        for Image { source, arm, gpu } in &images {
            assert_eq!((*arm, *gpu == Some(true)), (source.contains("arm64"), source.ends_with("nvda")));
        }
        images.iter().map(|image| NAMES.into_iter().find(|name| *name == last_part(&image.source)).unwrap()).collect()
    }

    #[test]
    fn the_latest_is_the_newest_plain_build_for_the_clusters_version() {
        assert_eq!(chosen(Family::ContainerOptimizedOs, None, false), [NAMES[4], NAMES[2], NAMES[3]]);
        assert_eq!(chosen(Family::Ubuntu2404, None, false), [NAMES[13], NAMES[12]]);
        assert_eq!(chosen(Family::Ubuntu2204, None, false), [NAMES[16]]);
    }

    #[test]
    fn a_channel_keeps_to_its_build() {
        assert_eq!(chosen(Family::ContainerOptimizedOs, None, true), NAMES[1..4]);
    }

    #[test]
    fn a_pin_may_be_deprecated_but_not_for_a_later_kubernetes() {
        assert_eq!(chosen(Family::ContainerOptimizedOs, Some("121.1.2.3"), false), [NAMES[0]]);
        assert_eq!(chosen(Family::Ubuntu2404, Some("v20260101"), false), NAMES[11..13]);
        assert!(chosen(Family::Ubuntu2404, Some("v20260404"), false).is_empty());
    }
}
