//! Instance profiles.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::Account;
use super::region::{ACCOUNT, LONG_AGO, Tags};
use super::wire::{Answer, Call, Refusal, tags};

pub(super) struct Profile {
    pub tags: Tags,
    pub role: Option<String>,
    pub created: Timestamp,
    path: String,
}

pub(super) fn perform(account: &mut Account, call: &Call) -> Answer {
    let (input, profiles) = (&call.input, &mut account.profiles);
    let name = input.text("/InstanceProfileName");
    let refuse = |status, code| Err(Refusal { status, code, message: format!("Instance Profile {name}: {code}") });
    match (call.name(), profiles.get_mut(name)) {
        ("ListInstanceProfiles", _) => {
            let below = profiles.iter().filter(|(_, profile)| profile.path.starts_with(input.text("/PathPrefix")));
            // A listing leaves the tags out.
            let listed: Vec<_> = below.map(|(name, profile)| profile.describe(name, &Tags::new())).collect();
            return Ok(json!({"InstanceProfiles": listed, "IsTruncated": false}));
        }
        ("CreateInstanceProfile", Some(_)) => return refuse(409, "EntityAlreadyExists"),
        ("CreateInstanceProfile", None) => {
            let (tags, path) = (tags(&input["Tags"]["member"]), input["Path"].as_str().unwrap_or("/").into());
            profiles.insert(name.into(), Profile { tags, role: None, created: Timestamp::now(), path });
        }
        (_, None) | ("RemoveRoleFromInstanceProfile", Some(Profile { role: None, .. })) => {
            return refuse(404, "NoSuchEntity");
        }
        ("AddRoleToInstanceProfile", Some(Profile { role: Some(_), .. })) => return refuse(409, "LimitExceeded"),
        ("AddRoleToInstanceProfile", Some(profile)) => profile.role = Some(input.text("/RoleName").into()),
        ("RemoveRoleFromInstanceProfile", Some(profile)) => profile.role = None,
        ("TagInstanceProfile", Some(profile)) => profile.tags.extend(tags(&input["Tags"]["member"])),
        ("DeleteInstanceProfile", Some(Profile { role: Some(_), .. })) => return refuse(409, "DeleteConflict"),
        ("DeleteInstanceProfile", Some(_)) => drop(profiles.remove(name)),
        _ => {}
    }
    Ok(json!({"InstanceProfile": profiles.get(name).map(|profile| profile.describe(name, &profile.tags))}))
}

impl Profile {
    fn describe(&self, name: &str, tags: &Tags) -> Value {
        let role = |name: &String| {
            let arn = format!("arn:aws:iam::{ACCOUNT}:role/{name}");
            json!({"Path": "/", "RoleName": name, "RoleId": name, "Arn": arn, "CreateDate": LONG_AGO})
        };
        json!({
            "Path": self.path,
            "InstanceProfileName": name,
            "InstanceProfileId": name,
            "Arn": format!("arn:aws:iam::{ACCOUNT}:instance-profile{}{name}", self.path),
            "CreateDate": format!("{:.0}", self.created),
            "Roles": self.role.iter().map(role).collect::<Vec<_>>(),
            "Tags": tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Vec<_>>(),
        })
    }
}
