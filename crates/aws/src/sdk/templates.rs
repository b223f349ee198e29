//! Making each launch template once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_sdk_ec2::Client;
use aws_sdk_ec2::types::ResourceType;
use tenon_cloud::{CloudError, lock};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::batch::Turns;
use super::errors::{classify, code};
use super::tags;
use super::template::Template;

const IN_USE_FOR: Duration = Duration::from_mins(10);

/// Set once the template is known to exist.
type Made = Arc<OnceCell<()>>;

/// The templates that this process has made or found, by name, with when each was last used.
pub(crate) struct Templates {
    ec2: Client,
    turns: Turns,
    known: Mutex<HashMap<String, (Made, Instant)>>,
}

impl Templates {
    pub fn new(ec2: Client) -> Self {
        Self { ec2, turns: Turns::new(50, 5), known: Mutex::default() }
    }

    /// Launches that want the same template share one call.
    pub async fn ensure(&self, template: &Template) -> Result<(), CloudError> {
        let made = {
            let mut known = lock(&self.known);
            let (made, used) = known.entry(template.name.clone()).or_insert_with(|| (Arc::default(), Instant::now()));
            *used = Instant::now();
            made.clone()
        };
        made.get_or_try_init(|| self.create(template)).await.copied()
    }

    pub fn in_use(&self, name: &str) -> bool {
        lock(&self.known).get(name).is_some_and(|(_, used)| used.elapsed() < IN_USE_FOR)
    }

    pub fn forget(&self, name: &str) {
        lock(&self.known).remove(name);
    }

    async fn create(&self, Template { name, data, tags }: &Template) -> Result<(), CloudError> {
        self.turns.take(1).await;
        let request = self.ec2.create_launch_template().launch_template_name(name).launch_template_data(data.clone());
        match request.tag_specifications(tags::on(ResourceType::LaunchTemplate, tags)).send().await {
            Err(error) if code(&error) != Some("InvalidLaunchTemplateName.AlreadyExistsException") => {
                Err(classify(error))
            }
            _ => Ok(()),
        }
    }
}
