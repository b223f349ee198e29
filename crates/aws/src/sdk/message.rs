//! What the EventBridge messages on the interruption queue mean.

use jiff::Timestamp;
use serde_json::Value;
use tenon_cloud::{Notice, Threat};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Message {
    /// None for a message that is unknown, malformed or of no consequence.
    pub notices: Vec<Notice>,
    pub time: Option<Timestamp>,
}

impl Message {
    pub fn read(body: &str) -> Self {
        let event: Value = serde_json::from_str(body).unwrap_or_default();
        Self { notices: notices(&event).unwrap_or_default(), time: event["time"].as_str().and_then(|t| t.parse().ok()) }
    }

    pub fn kind(&self) -> &'static str {
        self.notices.first().map_or("no_op", |notice| notice.kind)
    }
}

fn notices(event: &Value) -> Option<Vec<Notice>> {
    let detail = &event["detail"];
    let mut instances = vec![&detail["instance-id"]];
    let header = (event["version"].as_str()?, event["source"].as_str()?, event["detail-type"].as_str()?);
    let (threat, kind, reason, message) = match header {
        ("0", "aws.ec2", "EC2 Spot Instance Interruption Warning") => {
            (Threat::Reclaimed, "spot_interrupted", "SpotInterrupted", "EC2 is taking the spot instance back")
        }
        ("0", "aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning") => (
            Threat::Reclaimed,
            "capacity_reservation_interrupted",
            "CapacityReservationInstanceInterrupted",
            "the owner of the instance's capacity reservation is taking it back",
        ),
        ("0", "aws.ec2", "EC2 Instance Rebalance Recommendation") => (
            Threat::Advisory,
            "rebalance_recommendation",
            "SpotRebalanceRecommendation",
            "the spot instance is at a raised risk of interruption",
        ),
        ("0", "aws.ec2", "EC2 Instance State-change Notification") => match detail["state"].as_str()? {
            "stopping" | "stopped" => {
                (Threat::Ending, "instance_stopped", "InstanceStopping", "the instance is stopping")
            }
            "shutting-down" | "terminated" => {
                (Threat::Ending, "instance_terminated", "InstanceTerminating", "the instance is terminating")
            }
            _ => return None,
        },
        ("0", "aws.health", "AWS Health Event")
            if detail["service"] == "EC2" && detail["eventTypeCategory"] == "scheduledChange" =>
        {
            instances = detail["affectedEntities"].as_array()?.iter().map(|entity| &entity["entityValue"]).collect();
            (Threat::Ending, "scheduled_change", "InstanceUnhealthy", "AWS has scheduled maintenance of the instance")
        }
        _ => return None,
    };
    let notice = |id: &str| Notice { machine: id.into(), threat, reason, message: message.into(), kind };
    Some(instances.into_iter().filter_map(Value::as_str).map(notice).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SPOT: &str = "EC2 Spot Instance Interruption Warning";
    const STATE: &str = "EC2 Instance State-change Notification";

    fn event(source: &str, detail_type: &str, detail: Value) -> String {
        json!({"version": "0", "source": source, "detail-type": detail_type, "detail": detail}).to_string()
    }

    fn about_one(detail_type: &str, state: &str) -> String {
        event("aws.ec2", detail_type, json!({"instance-id": "i-1", "state": state}))
    }

    fn health(service: &str, category: &str) -> String {
        let entities = json!([{"entityValue": "i-1"}, {}, {"entityValue": "i-2"}]);
        let detail = json!({"service": service, "eventTypeCategory": category, "affectedEntities": entities});
        event("aws.health", "AWS Health Event", detail)
    }

    #[test]
    fn each_kind_of_message_has_its_threat() {
        for (detail_type, state, threat, reason) in [
            (SPOT, "", Threat::Reclaimed, "SpotInterrupted"),
            (
                "EC2 Capacity Reservation Instance Interruption Warning",
                "",
                Threat::Reclaimed,
                "CapacityReservationInstanceInterrupted",
            ),
            ("EC2 Instance Rebalance Recommendation", "", Threat::Advisory, "SpotRebalanceRecommendation"),
            (STATE, "stopping", Threat::Ending, "InstanceStopping"),
            (STATE, "stopped", Threat::Ending, "InstanceStopping"),
            (STATE, "shutting-down", Threat::Ending, "InstanceTerminating"),
            (STATE, "terminated", Threat::Ending, "InstanceTerminating"),
        ] {
            let notices = Message::read(&about_one(detail_type, state)).notices;
            let told: Vec<_> = notices.iter().map(|notice| (&*notice.machine, notice.threat, notice.reason)).collect();
            assert_eq!(told, [("i-1", threat, reason)]);
        }
    }

    #[test]
    fn a_scheduled_change_concerns_every_instance_that_it_names() {
        let notices = Message::read(&health("EC2", "scheduledChange")).notices;
        assert_eq!(notices.iter().map(|notice| &*notice.machine).collect::<Vec<_>>(), ["i-1", "i-2"]);
    }

    #[test]
    fn other_messages_mean_nothing() {
        for body in [
            String::new(),
            "not JSON".into(),
            "[1]".into(),
            about_one(STATE, "running"),
            about_one(SPOT, "").replace("\"0\"", "\"1\""),
            event("my.app", SPOT, json!({"instance-id": "i-1"})),
            event("aws.ec2", SPOT, json!({"instance-id": 1})),
            event("aws.ec2", SPOT, json!("i-1")),
            health("RDS", "scheduledChange"),
            health("EC2", "issue"),
        ] {
            assert_eq!(Message::read(&body), Message::default(), "{body}");
        }
    }
}
