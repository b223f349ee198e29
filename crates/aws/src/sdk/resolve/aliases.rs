//! The images that an alias such as `al2023@latest` stands for, and the SSM parameters that name them.

use std::collections::BTreeMap;
use std::time::Duration;

use tenon_cloud::{Failure, Found};
use tenon_model::labels::ARCH;
use tenon_model::{Operator, Requirement, Requirements};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{Account, failed};
use crate::class::{Alias, Family};
use crate::labels::{ACCELERATOR_COUNT, GPU_COUNT};
use crate::sdk::errors::code;

const KEPT: Duration = Duration::from_secs(24 * 3600);

/// The kinds of machine that a family builds images for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variant {
    arm: bool,
    devices: Devices,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Devices {
    Standard,
    Nvidia,
    Neuron,
}

impl Variant {
    pub fn all_of(family: Family) -> Vec<Self> {
        use Devices::{Neuron, Nvidia, Standard};
        let all = [(false, Standard), (true, Standard), (false, Nvidia), (true, Nvidia), (false, Neuron)];
        let count = if family.is_windows() { 1 } else { all.len() };
        all.into_iter().take(count).map(|(arm, devices)| Self { arm, devices }).collect()
    }

    pub fn requirements(self) -> Requirements {
        let presence = |key, operator| Requirement::new(key, operator, [""; 0]);
        let devices = match self.devices {
            Devices::Standard => {
                vec![presence(GPU_COUNT, Operator::DoesNotExist), presence(ACCELERATOR_COUNT, Operator::DoesNotExist)]
            }
            Devices::Nvidia => vec![presence(GPU_COUNT, Operator::Exists)],
            Devices::Neuron => vec![presence(ACCELERATOR_COUNT, Operator::Exists)],
        };
        arch(self.arm).0.into_iter().chain(devices).collect()
    }

    /// `kubernetes` is a minor version, such as 1.34.
    pub fn parameter(self, Alias { family, version }: Alias<'_>, kubernetes: &str) -> Found<String> {
        let arch = if self.arm { "arm64" } else { "x86_64" };
        let middle = match family {
            Family::Al2023 => {
                let variant = match self.devices {
                    Devices::Standard => "standard",
                    Devices::Nvidia => "nvidia",
                    Devices::Neuron => "neuron",
                };
                let release = match version {
                    Alias::LATEST => "recommended".into(),
                    _ => format!("amazon-eks-node-al2023-{arch}-{variant}-{kubernetes}-{version}"),
                };
                format!("eks/optimized-ami/{kubernetes}/amazon-linux-2023/{arch}/{variant}/{release}")
            }
            Family::Bottlerocket => {
                let variant = if self.devices == Devices::Nvidia { "-nvidia" } else { "" };
                format!("bottlerocket/aws-k8s-{kubernetes}{variant}/{arch}/{}", version.trim_start_matches('v'))
            }
            Family::Windows2019 | Family::Windows2022 | Family::Windows2025 => {
                let year = family.as_str().trim_start_matches("Windows");
                format!("ami-windows-latest/Windows_Server-{year}-English-Core-EKS_Optimized-{kubernetes}")
            }
            Family::Al2 | Family::Custom => {
                let message = format!("EKS publishes no {family} images: use the alias al2023@latest");
                return Err(Failure::lasting("UnsupportedAlias", message));
            }
        };
        Ok(format!("/aws/service/{middle}/image_id"))
    }
}

pub(super) fn arch(arm: bool) -> Requirements {
    Requirements(vec![Requirement::equals(ARCH, if arm { "arm64" } else { "amd64" })])
}

/// The values of aliases' parameters, and when each was read. Classes with one alias thus move to a new image together.
#[derive(Default)]
pub(super) struct Parameters(Mutex<BTreeMap<String, (String, Instant)>>);

impl Parameters {
    pub async fn forget(&self, name: &str) {
        self.0.lock().await.remove(name);
    }
}

impl Account {
    pub(super) async fn alias_parameter(&self, name: &str) -> Found<Option<String>> {
        let kept = self.parameters.0.lock().await.get(name).cloned();
        if let Some((value, _)) = kept.filter(|(_, read)| read.elapsed() < KEPT) {
            return Ok(Some(value));
        }
        let Some(value) = self.parameter(name).await? else { return Ok(None) };
        self.parameters.0.lock().await.insert(name.into(), (value.clone(), Instant::now()));
        Ok(Some(value))
    }

    pub(super) async fn parameter(&self, name: &str) -> Found<Option<String>> {
        match self.ssm.get_parameter().name(name).send().await {
            Ok(answer) => Ok(answer.parameter.and_then(|parameter| parameter.value)),
            Err(error) if code(&error) == Some("ParameterNotFound") => Ok(None),
            Err(error) => Err(failed(&format!("ssm:GetParameter of {name}"))(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use tenon_model::Labels;

    use super::*;

    fn paths(family: Family, version: &str) -> Vec<String> {
        let path = |variant: Variant| variant.parameter(Alias { family, version }, "1.34").unwrap();
        let middle = |path: String| path.strip_circumfix("/aws/service/", "/image_id").map(String::from);
        Variant::all_of(family).into_iter().map(path).filter_map(middle).collect()
    }

    #[test]
    fn each_family_has_its_published_parameters() {
        assert_eq!(
            paths(Family::Al2023, "latest"),
            ["x86_64/standard", "arm64/standard", "x86_64/nvidia", "arm64/nvidia", "x86_64/neuron"]
                .map(|variant| format!("eks/optimized-ami/1.34/amazon-linux-2023/{variant}/recommended"))
        );
        assert_eq!(
            paths(Family::Al2023, "v20251103")[3],
            "eks/optimized-ami/1.34/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.34-v20251103"
        );
        assert_eq!(
            paths(Family::Bottlerocket, "v1.50.0"),
            ["/x86_64", "/arm64", "-nvidia/x86_64", "-nvidia/arm64", "/x86_64"]
                .map(|variant| format!("bottlerocket/aws-k8s-1.34{variant}/1.50.0"))
        );
        assert_eq!(
            paths(Family::Windows2022, "latest"),
            ["ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.34"]
        );
    }

    #[test]
    fn a_machine_suits_one_variant() {
        for (labels, expected) in [
            (vec![(ARCH, "arm64")], Variant { arm: true, devices: Devices::Standard }),
            (vec![(ARCH, "amd64"), (GPU_COUNT, "0")], Variant { arm: false, devices: Devices::Nvidia }),
            (vec![(ARCH, "amd64"), (ACCELERATOR_COUNT, "1")], Variant { arm: false, devices: Devices::Neuron }),
        ] {
            let labels: Labels = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
            let mut suited = Variant::all_of(Family::Al2023);
            suited.retain(|variant| variant.requirements().matches(&labels));
            assert_eq!(suited, [expected]);
        }
    }
}
