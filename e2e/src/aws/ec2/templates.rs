//! Launch templates, each of one version.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::aws::Account;
use crate::aws::account::Template;
use crate::aws::wire::{Answer, Call, refuse, tag_set, tags_for, text};

const MOST_USER_DATA: usize = 16_384;

/// The one that a request names, by `LaunchTemplateId` or `LaunchTemplateName`.
pub(in crate::aws) fn template<'a>(account: &'a Account, named: &Value) -> Answer<&'a Template> {
    let (id, name) = (text(&named["LaunchTemplateId"]), text(&named["LaunchTemplateName"]));
    match account.templates.iter().find(|template| template.id == id || template.name == name) {
        Some(template) => Ok(template),
        None if id.is_empty() => refuse("InvalidLaunchTemplateName.NotFoundException", name),
        None => refuse("InvalidLaunchTemplateId.NotFound", id),
    }
}

pub(super) fn create(account: &mut Account, call: &Call) -> Answer {
    let (name, data) = (call.input.text("/LaunchTemplateName"), &call.input["LaunchTemplateData"]);
    if !(3..=128).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "().-/_".contains(c)) {
        return refuse("InvalidLaunchTemplateName.MalformedException", name);
    }
    if template(account, &call.input).is_ok() {
        return refuse("InvalidLaunchTemplateName.AlreadyExistsException", name);
    }
    let user_data = match BASE64_STANDARD.decode(text(&data["UserData"])) {
        Ok(bytes) if bytes.len() <= MOST_USER_DATA => String::from_utf8_lossy(&bytes).into(),
        _ => return refuse("InvalidUserData.Malformed", "User data is base64, and limited to 16384 bytes"),
    };
    let template = Template {
        id: account.new_id("lt"),
        name: name.into(),
        tags: tags_for(&call.input, "launch-template"),
        data: data.clone().into(),
        user_data,
        created: Timestamp::now(),
    };
    let output = json!({"launchTemplate": template.describe()});
    account.templates.push(template);
    Ok(output)
}

pub(super) fn delete(account: &mut Account, call: &Call) -> Answer {
    let deleted = template(account, &call.input)?.clone();
    account.templates.retain(|template| template.id != deleted.id);
    Ok(json!({"launchTemplate": deleted.describe()}))
}

impl Template {
    pub(super) fn describe(&self) -> Value {
        json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "createTime": format!("{:.0}", self.created),
            "defaultVersionNumber": 1,
            "latestVersionNumber": 1,
            "tagSet": tag_set(&self.tags),
        })
    }
}
