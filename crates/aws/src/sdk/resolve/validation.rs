//! Whether a class whose lookups have succeeded could launch.

use std::time::Duration;

use tenon_cloud::{Failure, Found, update};
use tenon_model::labels::ON_DEMAND;
use tenon_model::{Catalog, Choice, Labels};
use tokio::time::{Instant, sleep};

use super::Resolved;
use super::dry_run::dry_run;
use crate::sdk::Shared;
use crate::user_data::{self, Bootstrap, UserDataError};

const PASS_KEPT: Duration = Duration::from_mins(30);
const REFUSAL_KEPT: Duration = Duration::from_secs(45);
const ATTEMPTS: u32 = 4;
const PAUSE: Duration = Duration::from_millis(250);

/// The dry runs of one generation of a class.
pub(crate) struct Validation {
    outcome: Found<()>,
    due: Instant,
}

impl Validation {
    /// The word of an earlier process holds for a moment, so that a restart does not keep launches waiting.
    pub fn new(passed_before: bool) -> Self {
        match passed_before {
            true => Self { outcome: Ok(()), due: Instant::now() + REFUSAL_KEPT },
            false => Self { outcome: Err(Failure::Transient("no dry run has been made".into())), due: Instant::now() },
        }
    }

    pub async fn check(&mut self, shared: &Shared, resolved: &Resolved, may_write: bool) -> Found<()> {
        check_user_data(resolved)?;
        let choice = cheapest(&resolved.catalog).ok_or_else(|| {
            let message = "no instance type on sale suits the class's images, zones and kubelet settings";
            Failure::lasting("InstanceTypesNotFound", message)
        })?;
        if shared.settings.disable_dry_run {
            return Ok(());
        }
        // A dry run makes a launch template. Until one is refused, the class stays Ready through a takeover.
        if !may_write {
            self.outcome = Ok(());
        } else if self.due <= Instant::now()
            && update(&mut self.outcome, patient_dry_run(shared, resolved, &choice).await)
        {
            self.due = Instant::now() + if self.outcome.is_ok() { PASS_KEPT } else { REFUSAL_KEPT };
        }
        self.outcome.clone()
    }
}

fn check_user_data(Resolved { class, cluster, .. }: &Resolved) -> Found<()> {
    let bootstrap = Bootstrap { spec: &class.spec, cluster, labels: &Labels::new(), taints: &[], max_pods: Some(110) };
    user_data::render(&bootstrap).map(drop).map_err(|error| match error {
        UserDataError::TooLarge(_) => Failure::lasting("UserDataSizeLimitExceeded", error.to_string()),
        _ => Failure::lasting("UserDataInvalid", error.to_string()),
    })
}

/// On demand if possible, and ordinary, as policies often forbid the rest.
fn cheapest(catalog: &Catalog) -> Option<Choice> {
    let all = catalog
        .types()
        .iter()
        .flat_map(|own| (0..own.offerings.len()).map(|offering| Choice { instance_type: own.clone(), offering }));
    let rank = |choice: &Choice| {
        let offering = choice.offering();
        (!offering.available, *offering.capacity_type != *ON_DEMAND, choice.instance_type.specialty)
    };
    all.min_by(|a, b| rank(a).cmp(&rank(b)).then(a.offering().price.total_cmp(&b.offering().price)))
}

async fn patient_dry_run(shared: &Shared, resolved: &Resolved, choice: &Choice) -> Found<()> {
    for attempt in 1..ATTEMPTS {
        match dry_run(shared, resolved, choice).await {
            Err(Failure::Transient(_)) => sleep(PAUSE * attempt).await,
            outcome => return outcome,
        }
    }
    dry_run(shared, resolved, choice).await
}
