//! The note that goes on a claim before each insert, from which any process can tell where its VM may be.

use std::fmt;

use tenon_cloud::OfferingId;
use uuid::Uuid;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Attempt {
    /// It rises only once the attempt before is known to have left no VM.
    pub number: u32,
    /// Counts the attempt's sendings, so that a process can tell that another has sent it since.
    pub sending: u32,
    pub offering: OfferingId,
}

impl Attempt {
    pub fn after(last: Option<&Self>, offering: OfferingId) -> Self {
        Self { number: last.map_or(0, |last| last.number.wrapping_add(1)), sending: 0, offering }
    }

    pub fn again(&self) -> Self {
        Self { sending: self.sending.wrapping_add(1), ..self.clone() }
    }

    pub fn parse(note: &str) -> Option<Self> {
        let parts: Vec<_> = note.split('/').collect();
        let [number, sending, zone, instance_type, capacity_type] = parts[..] else { return None };
        let offering =
            OfferingId { instance_type: instance_type.into(), zone: zone.into(), capacity_type: capacity_type.into() };
        Some(Self { number: number.parse().ok()?, sending: sending.parse().ok()?, offering })
    }

    /// The same for every sending, so that Compute Engine acts on one at most.
    pub fn request_id(&self, uid: &str) -> String {
        let first = Self { sending: 0, ..self.clone() };
        Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{uid}/{first}").as_bytes()).to_string()
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let OfferingId { instance_type, zone, capacity_type } = &self.offering;
        write!(formatter, "{}/{}/{zone}/{instance_type}/{capacity_type}", self.number, self.sending)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_id_outlasts_a_resending_and_nothing_else() {
        let note = "2/1/us-central1-a/e2-small/spot";
        let attempt = Attempt::parse(note).unwrap();
        assert_eq!(attempt.to_string(), note);
        let id = attempt.request_id("uid");
        assert_eq!(attempt.again().request_id("uid"), id);
        assert_ne!(attempt.request_id("other"), id);
        assert_ne!(Attempt::after(Some(&attempt), attempt.offering.clone()).request_id("uid"), id);
    }
}
