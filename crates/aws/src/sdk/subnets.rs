//! Which of a zone's subnets to launch into.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tenon_cloud::lock;
use tenon_model::Choice;
use tenon_model::resources::PODS;
use tokio::time::Instant;

use super::resolve::Subnet;

const FULL_FOR: Duration = Duration::from_mins(3);

/// What launches have shown of subnets since they were last described, by id.
#[derive(Default)]
pub(super) struct Addresses(Mutex<HashMap<String, Use>>);

#[derive(Default)]
struct Use {
    /// The count of free addresses that `taken` comes off.
    described: i64,
    taken: i64,
    full_until: Option<Instant>,
}

impl Addresses {
    /// The one with most room. One that was found full is the last resort.
    pub fn best<'a>(&self, subnets: &'a [Subnet], zone: &str) -> Option<&'a Subnet> {
        let in_zone = subnets.iter().filter(|subnet| subnet.zone == zone);
        in_zone.max_by_key(|subnet| {
            (!self.is_full(subnet), self.edit(subnet, |used| used.described - used.taken), &subnet.id)
        })
    }

    pub fn is_full(&self, subnet: &Subnet) -> bool {
        self.edit(subnet, |used| used.full_until.is_some_and(|until| Instant::now() < until))
    }

    /// Each of the node's pods may take an address.
    pub fn take(&self, subnet: &Subnet, choice: &Choice) {
        self.edit(subnet, |used| used.taken += choice.instance_type.capacity.get(PODS).units());
    }

    pub fn found_full(&self, subnet: &Subnet) {
        self.edit(subnet, |used| used.full_until = Some(Instant::now() + FULL_FOR));
    }

    fn edit<T>(&self, subnet: &Subnet, edit: impl FnOnce(&mut Use) -> T) -> T {
        let mut all = lock(&self.0);
        let used = all.entry(subnet.id.clone()).or_default();
        if used.described != subnet.free_addresses {
            (used.described, used.taken) = (subnet.free_addresses, 0);
        }
        edit(used)
    }
}
