//! What a cloud says about machines that it has already sold.

use std::collections::BTreeMap;

use tenon_model::{Labels, Text};
use tokio::sync::{mpsc, oneshot};

/// Something that is about to befall a machine, which may be anyone's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// The last segment of its provider ID, as clouds seldom tell the rest.
    pub machine: String,
    pub threat: Threat,
    /// For the Event.
    pub reason: &'static str,
    pub message: String,
    /// For metrics.
    pub kind: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threat {
    /// The machine may well stay.
    Advisory,
    /// It will stop, so its pods should leave.
    Ending,
    /// It will stop because the cloud wants it back, so its offering is short too.
    Reclaimed,
    /// It has stopped working, so its pods cannot leave in good order.
    Broken,
}

/// Where a provider sends its notices.
#[derive(Clone)]
pub struct Notices(mpsc::UnboundedSender<Delivery>);

/// The receiver answers once it has acted on the notice, with whether the machine was this cluster's.
pub type Delivery = (Notice, oneshot::Sender<bool>);

impl Notices {
    pub fn channel() -> (Self, mpsc::UnboundedReceiver<Delivery>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Whether the machine is this cluster's. `None` if the notice could not be acted on, and must be given again.
    pub async fn give(&self, notice: Notice) -> Option<bool> {
        let (receipt, acted) = oneshot::channel();
        self.0.send((notice, receipt)).ok()?;
        acted.await.ok()
    }
}

/// How a claim's machine compares with its class as that is now.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Review {
    /// Why the class would no longer launch it, as the reason of a condition.
    pub drift: Option<&'static str>,
    /// To change on the claim and its node. `None` removes one.
    pub labels: BTreeMap<Text, Option<Text>>,
    /// To set on the claim.
    pub annotations: Labels,
    /// An end that the cloud has set but does not announce. The rest then hardly matters, and is not written.
    pub notice: Option<Notice>,
}
