//! The hash of its class that a claim bears, and the drift that follows from it.

use kube::ResourceExt;
use tenon_api::conditions::DRIFTED;
use tenon_api::{Conditioned, NodeClaim};
use tenon_model::Labels;

use crate::Review;

pub const CLASS_DRIFT: &str = "NodeClassDrift";

/// A provider's two annotations on classes and claims, and its version of hashing. Hashes compare only within a version.
pub struct ClassStamp {
    pub hash_key: &'static str,
    pub version_key: &'static str,
    pub version: &'static str,
}

impl ClassStamp {
    /// What a machine bears from its launch, so that a claim which finds it later gets the hash of that time.
    pub fn mark(&self, hash: &str) -> String {
        format!("{}/{hash}", self.version)
    }

    /// The annotations for the claim of a machine with this [`Self::mark`].
    pub fn annotations(&self, mark: Option<&str>) -> Labels {
        let parts = mark.and_then(|mark| mark.split_once('/'));
        parts.map(|(version, hash)| self.pair(hash, version)).unwrap_or_default()
    }

    fn pair(&self, hash: &str, version: &str) -> Labels {
        [(self.hash_key.into(), hash.into()), (self.version_key.into(), version.into())].into()
    }

    /// The claim's hash, if it can be compared with the class's.
    pub fn of<'a>(&self, claim: &'a NodeClaim) -> Option<&'a str> {
        let annotation = |key| claim.annotations().get(key).map(String::as_str);
        annotation(self.hash_key).filter(|_| annotation(self.version_key) == Some(self.version))
    }

    /// Judges the claim by its class's `hash`, and then by `findings`, each a reason and whether it holds. Where that
    /// cannot be told, what was reported stands. A claim with another version's hash is stamped anew.
    pub fn review(&self, claim: &NodeClaim, hash: &str, findings: &[(&'static str, Option<bool>)]) -> Review {
        let reported = claim.condition(DRIFTED).filter(|_| claim.is_true(DRIFTED)).map(|condition| &*condition.reason);
        let mut review = Review::default();
        let stamp = self.of(claim).unwrap_or_else(|| {
            // The other version's verdict stands. A finding's reason is given only where the hashes were equal.
            let differed = reported.is_some_and(|reported| findings.iter().all(|(reason, _)| *reason != reported));
            let kept = claim.annotations().get(self.hash_key).filter(|_| differed).map_or(hash, String::as_str);
            review.annotations = self.pair(kept, self.version);
            kept
        });
        let mut findings = [(CLASS_DRIFT, Some(stamp != hash))].into_iter().chain(findings.iter().copied());
        let first = findings.find(|(reason, found)| found.unwrap_or(reported == Some(reason)));
        Review { drift: first.map(|(reason, _)| reason), ..review }
    }
}
