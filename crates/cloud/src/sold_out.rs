//! Offerings that are set aside because the cloud has run out of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tenon_model::{Choice, InstanceType, Offering, Text};
use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_mins(3);
const LONGEST_PAUSE: Duration = Duration::from_mins(30);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfferingId {
    pub instance_type: Text,
    pub zone: Text,
    pub capacity_type: Text,
}

impl OfferingId {
    pub fn new(instance_type: &InstanceType, offering: &Offering) -> Self {
        Self {
            instance_type: instance_type.name.clone(),
            zone: offering.zone.clone(),
            capacity_type: offering.capacity_type.clone(),
        }
    }

    pub fn of(choice: &Choice) -> Self {
        Self::new(&choice.instance_type, choice.offering())
    }
}

impl fmt::Display for OfferingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} in {}", self.capacity_type, self.instance_type, self.zone)
    }
}

/// An offering's pause doubles each time that it is found sold out again.
#[derive(Default)]
pub(crate) struct Pauses(BTreeMap<OfferingId, Pause>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pause {
    pub length: Duration,
    pub until: Instant,
}

impl Pauses {
    /// Those that hold, and those that ended so lately that they would be doubled.
    pub fn remembered(&self, now: Instant) -> Vec<(OfferingId, Pause)> {
        let remembered = self.0.iter().filter(|(_, pause)| now < pause.until + LONGEST_PAUSE);
        remembered.map(|(offering, pause)| (offering.clone(), *pause)).collect()
    }

    pub fn resume(&mut self, offering: OfferingId, pause: Pause, now: Instant) {
        let (length, until) = (pause.length.clamp(FIRST_PAUSE, LONGEST_PAUSE), pause.until.min(now + LONGEST_PAUSE));
        self.0.insert(offering, Pause { length, until });
    }

    pub fn record(&mut self, offering: &OfferingId, now: Instant) {
        let length = match self.0.get(offering) {
            // Launches that were under way together report one shortage, not several.
            Some(pause) if now < pause.until => return,
            Some(pause) if now < pause.until + LONGEST_PAUSE => (pause.length * 2).min(LONGEST_PAUSE),
            _ => FIRST_PAUSE,
        };
        self.0.insert(offering.clone(), Pause { length, until: now + length });
    }

    pub fn forget(&mut self, offering: &OfferingId, now: Instant) {
        if !self.holds(offering, now) {
            self.0.remove(offering);
        }
    }

    pub fn holds(&self, offering: &OfferingId, now: Instant) -> bool {
        self.0.get(offering).is_some_and(|pause| now < pause.until)
    }

    pub fn current(&self, now: Instant) -> BTreeSet<OfferingId> {
        self.0.iter().filter(|(_, pause)| now < pause.until).map(|(offering, _)| offering.clone()).collect()
    }

    pub fn next_end(&self, now: Instant) -> Option<Instant> {
        self.0.values().map(|pause| pause.until).filter(|until| now < *until).min()
    }
}
