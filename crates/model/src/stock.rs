//! Cloud reservations, which have room for so many machines and no more.

use std::fmt;

use crate::labels::{self, CAPACITY_TYPE, INSTANCE_TYPE, RESERVED, ZONE};
use crate::{Choice, InstanceType, Node, Offering, Text};

/// Names a reservation, whichever pool or class offers it. Some clouds' ids are unique only within a zone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StockId {
    pub instance_type: Text,
    pub zone: Text,
    pub reservation: Option<Text>,
}

impl InstanceType {
    /// `None` for an offering that has no stock.
    pub fn stock_id(&self, offering: &Offering) -> Option<StockId> {
        offering.stock.map(|_| StockId {
            instance_type: self.name.clone(),
            zone: offering.zone.clone(),
            reservation: labels::reservation(&offering.labels).map(|(_, id)| id.clone()),
        })
    }
}

impl Choice {
    pub fn stock_id(&self) -> Option<StockId> {
        self.instance_type.stock_id(self.offering())
    }
}

impl StockId {
    /// The reservation that a machine with these labels runs in.
    pub fn of(labels: &labels::Labels) -> Option<Self> {
        labels.get(CAPACITY_TYPE).filter(|capacity_type| ***capacity_type == *RESERVED)?;
        Some(Self {
            instance_type: labels.get(INSTANCE_TYPE)?.clone(),
            zone: labels.get(ZONE)?.clone(),
            reservation: labels::reservation(labels).map(|(_, id)| id.clone()),
        })
    }
}

impl Node {
    /// Each reservation in which it has a place or may yet take one. A leaving node has its place until it is gone.
    pub fn stocks(&self) -> impl Iterator<Item = StockId> {
        let own = StockId::of(&self.labels);
        own.clone().into_iter().chain(self.may_draw_on.iter().filter(move |id| own.as_ref() != Some(*id)).cloned())
    }
}

impl fmt::Display for StockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.reservation.as_ref().map(|id| format!(" {id}")).unwrap_or_default();
        write!(f, "the reservation{id} of {} in {}", self.instance_type, self.zone)
    }
}
