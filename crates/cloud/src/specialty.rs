//! Recognises the types that are not bought on price alone.

use tenon_model::{InstanceType, Specialty};

const ACCELERATORS: [&str; 5] =
    ["nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi", "aws.amazon.com/neuron", "google.com/tpu"];
/// Fractional GPUs and some accelerators have a label but no resource.
const ACCELERATOR_LABELS: [&str; 4] =
    ["instance-gpu-name", "instance-gpu-count", "instance-accelerator-name", "instance-accelerator-count"];
const SHARED_CORE: [&str; 5] = ["e2-micro", "e2-small", "e2-medium", "f1-micro", "g1-small"];

/// Judges by resources, labels and name, so that a catalog with few labels is still read correctly.
pub fn specialty_of(instance_type: &InstanceType) -> Specialty {
    let InstanceType { name, labels, capacity, .. } = instance_type;
    let label = |wanted: &str| {
        labels
            .iter()
            .find(|(key, _)| key.split_once('/').is_some_and(|(_, own)| own == wanted))
            .map(|(_, value)| &**value)
    };
    // EC2's `t3a.large`, but neither its `trn1.2xlarge` nor Compute Engine's `t2d-standard-4`.
    let ec2_t = matches!(name.as_bytes(), [b't', b'0'..=b'9', ..]) && name.contains('.');
    if ACCELERATORS.iter().any(|resource| capacity.get(resource).milli() > 0)
        || ACCELERATOR_LABELS.iter().any(|key| label(key).is_some_and(|value| !matches!(value, "" | "0")))
    {
        Specialty::Accelerated
    } else if name.split(['.', '-']).chain(label("instance-size")).any(|part| part.starts_with("metal")) {
        Specialty::Metal
    } else if ec2_t || label("instance-category") == Some("t") || SHARED_CORE.contains(&&**name) {
        Specialty::Burstable
    } else {
        Specialty::Ordinary
    }
}
