//! EC2's status checks and scheduled events, which need no queue.

use std::collections::HashSet;
use std::time::Duration;

use aws_sdk_ec2::types::{InstanceStatus, InstanceStatusDetails, InstanceStatusSummary, StatusType};
use futures::future::join_all;
use jiff::Timestamp;
use tenon_cloud::{CloudError, Notice, Notices, Threat};

use super::Shared;
use super::errors::classify;
use super::tags::filter;

const PERIOD: Duration = Duration::from_mins(1);
/// A shorter failure may be a reboot.
const FAILING_SECONDS: i64 = 120;
const EVENTS: [&str; 5] =
    ["instance-reboot", "instance-retirement", "instance-stop", "system-maintenance", "system-reboot"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Check {
    Instance,
    System,
    Event,
}

pub(super) async fn run(shared: &Shared, notices: &Notices) {
    let watch = |check: Check| async move {
        let mut counted = HashSet::new();
        loop {
            match poll(shared, notices, check).await {
                Ok(failing) => {
                    let news = failing.difference(&counted).count();
                    shared.metrics.unhealthy.with_label_values(&[check.category()]).inc_by(news as u64);
                    counted = failing;
                }
                Err(error) => tracing::warn!(check = check.category(), %error, "could not read instances' status"),
            }
            tokio::time::sleep(PERIOD).await;
        }
    };
    join_all([Check::Instance, Check::System, Check::Event].map(watch)).await;
}

/// Gives notice of the instances that fail the check, and returns this cluster's among them.
async fn poll(shared: &Shared, notices: &Notices, check: Check) -> Result<HashSet<String>, CloudError> {
    // Without a filter the answer would list every instance of the account.
    let suspects = match check {
        Check::Instance => filter("instance-status.status", ["impaired"]),
        Check::System => filter("system-status.status", ["impaired"]),
        Check::Event => filter("event.code", EVENTS),
    };
    let request = shared.clients.ec2.describe_instance_status().filters(suspects).max_results(1000);
    let statuses = request.into_paginator().items().send().try_collect().await.map_err(classify)?;
    let give = |notice: Notice| async move {
        let id = notice.machine.clone();
        (notices.give(notice).await == Some(true)).then_some(id)
    };
    let failing = statuses.iter().filter_map(|status| check.judge(status, Timestamp::now()));
    Ok(join_all(failing.map(give)).await.into_iter().flatten().collect())
}

impl Check {
    fn category(self) -> &'static str {
        match self {
            Self::Instance => "InstanceStatus",
            Self::System => "SystemStatus",
            Self::Event => "EventStatus",
        }
    }

    fn judge(self, status: &InstanceStatus, now: Timestamp) -> Option<Notice> {
        let broken = |summary: Option<&InstanceStatusSummary>, name| {
            let failed = summary?.details().iter().any(|detail| has_long_failed(detail, now));
            failed.then(|| (Threat::Broken, format!("the {name} status check has failed for two minutes or more")))
        };
        let ((threat, message), kind) = match self {
            Self::Instance => (broken(status.instance_status(), "instance")?, "instance_status"),
            Self::System => (broken(status.system_status(), "system")?, "system_status"),
            Self::Event => {
                // Events that are over stay listed for up to a week, and only their description tells.
                let is_over = |text: &str| text.starts_with("[Completed]") || text.starts_with("[Canceled]");
                let event = status.events().iter().find(|event| !event.description().is_some_and(is_over))?;
                ((Threat::Ending, format!("EC2 has scheduled an event: {}", event.code()?.as_str())), "event_status")
            }
        };
        Some(Notice { machine: status.instance_id()?.into(), threat, reason: "InstanceUnhealthy", message, kind })
    }
}

fn has_long_failed(detail: &InstanceStatusDetails, now: Timestamp) -> bool {
    detail.status() == Some(&StatusType::Failed)
        && detail.impaired_since().is_some_and(|since| since.secs() <= now.as_second() - FAILING_SECONDS)
}

#[cfg(test)]
mod tests {
    use aws_sdk_ec2::primitives::DateTime;
    use aws_sdk_ec2::types::{EventCode, InstanceStatusEvent};

    use super::*;

    fn threat(check: Check, status: &InstanceStatus) -> Option<Threat> {
        check.judge(status, Timestamp::UNIX_EPOCH).map(|notice| notice.threat)
    }

    #[test]
    fn a_check_must_have_failed_for_two_minutes() {
        for (result, seconds, expected) in [
            (StatusType::Failed, Some(120), Some(Threat::Broken)),
            (StatusType::Failed, Some(119), None),
            (StatusType::Failed, None, None),
            (StatusType::InsufficientData, Some(600), None),
        ] {
            let since = seconds.map(|seconds: i64| DateTime::from_secs(-seconds));
            let detail = InstanceStatusDetails::builder().status(result).set_impaired_since(since).build();
            let summary = InstanceStatusSummary::builder().details(detail).build();
            let status = InstanceStatus::builder().instance_id("i-1").system_status(summary).build();
            assert_eq!([threat(Check::System, &status), threat(Check::Instance, &status)], [expected, None]);
        }
    }

    #[test]
    fn a_scheduled_event_drains_gently_unless_it_is_over() {
        for (description, expected) in
            [("Degraded hardware", Some(Threat::Ending)), ("[Completed] Reboot", None), ("[Canceled] Reboot", None)]
        {
            let event = InstanceStatusEvent::builder().code(EventCode::SystemReboot).description(description).build();
            let status = InstanceStatus::builder().instance_id("i-1").events(event).build();
            assert_eq!(threat(Check::Event, &status), expected);
        }
    }
}
