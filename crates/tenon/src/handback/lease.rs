//! Who leads. A Tenon that does would put back whatever is undone.

use std::io::{self, Write};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::bail;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use tenon_controller::leadership::{LEASE_NAME, is_tenon};

use crate::cluster::Cluster;

/// How far this machine's clock may be ahead of the holder's.
const SKEW: Duration = Duration::from_mins(5);
/// Time for a standby to take a Lease that has run out.
const SUCCESSION: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_secs(1);

/// With the Lease, in words.
pub enum Leader {
    Tenon(String),
    Karpenter(String),
    Nobody,
}

#[derive(PartialEq)]
struct Tenure {
    namespace: String,
    name: String,
    holder: String,
    renewed: Timestamp,
    duration: Duration,
}

impl Tenure {
    /// Tenon's Lease may have been given any name.
    fn of(lease: Lease) -> Option<Self> {
        let (namespace, name, spec) = (lease.namespace()?, lease.name_any(), lease.spec?);
        let holder =
            spec.holder_identity.filter(|holder| is_tenon(holder) || name == LEASE_NAME && !holder.is_empty())?;
        let duration = Duration::from_secs(spec.lease_duration_seconds?.try_into().ok()?);
        Some(Self { namespace, name, holder, renewed: spec.renew_time?.0, duration })
    }

    fn ended_over(&self, span: Duration) -> bool {
        Duration::try_from(Timestamp::now().duration_since(self.renewed)).is_ok_and(|age| age > self.duration + span)
    }

    fn lease(&self) -> String {
        format!("the Lease {}/{}", self.namespace, self.name)
    }
}

/// Tenon's, and then others', that may not have run out.
fn tenures(cluster: &Cluster) -> anyhow::Result<(Vec<Tenure>, Vec<Tenure>)> {
    let all = cluster.select("metadata.namespace!=kube-node-lease", &mut Vec::new(), Tenure::of)?;
    Ok(all.into_iter().filter(|tenure| !tenure.ended_over(SKEW)).partition(|tenure| is_tenon(&tenure.holder)))
}

fn live(tenures: &[Tenure]) -> Option<String> {
    tenures.iter().find(|tenure| !tenure.ended_over(Duration::ZERO)).map(Tenure::lease)
}

/// By this machine's clock, without waiting.
pub fn glance(cluster: &Cluster) -> anyhow::Result<Leader> {
    let (own, others) = tenures(cluster)?;
    Ok(live(&others).map(Leader::Karpenter).or(live(&own).map(Leader::Tenon)).unwrap_or(Leader::Nobody))
}

/// Returns once no Tenon has renewed a Lease for as long as one lasts, and fails if one does.
pub fn outwait_tenon(cluster: &Cluster) -> anyhow::Result<Leader> {
    let ((first, mut others), began) = (tenures(cluster)?, Instant::now());
    if let Some(longest) = first.iter().max_by_key(|tenure| tenure.duration) {
        let wait = longest.duration + SUCCESSION;
        let _ = writeln!(
            io::stderr(),
            "Waiting up to {} s to see whether Tenon renews {}.",
            wait.as_secs(),
            longest.lease()
        );
        while began.elapsed() < wait {
            sleep(POLL);
            let own;
            (own, others) = tenures(cluster)?;
            if let Some(renewed) = own.iter().find(|tenure| !first.contains(tenure)) {
                bail!(
                    "Tenon is running: {} renews {}. Stop every replica, as with the chart's `replicas=0`, and run \
                     this again. --dry-run works meanwhile",
                    renewed.holder,
                    renewed.lease(),
                );
            }
            if own.is_empty() {
                break;
            }
        }
    }
    Ok(live(&others).map_or(Leader::Nobody, Leader::Karpenter))
}
