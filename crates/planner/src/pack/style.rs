//! The packer's tastes. The first pass has the usual ones, and each attempt to improve on it draws others.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Style {
    /// How many machines are filled on trial before one is bought.
    pub trials: usize,
    /// When pods must be apart, how much more than an equal share of the rest one node is meant to take.
    pub share: f64,
    /// A class that needs this fraction of the nodes still to come is put on each of them first.
    pub due: f64,
    /// How far large pods go before well-shaped ones.
    pub largest_first: f32,
    /// How much a dimension that is not scarce counts in a shape.
    pub slack_weight: f32,
    /// What is expected to be wasted on the pods that a node leaves over.
    pub future_waste: f64,
    pub noise: f32,
    /// The first node is of any size, and leaves some pods out. Small fleets are often cheapest with such a node.
    pub whim: bool,
}

impl Style {
    pub const USUAL: Self = Self {
        trials: 6,
        share: 1.3,
        due: 0.4,
        largest_first: 0.2,
        slack_weight: 0.5,
        future_waste: 0.01,
        noise: 0.0,
        whim: false,
    };

    pub fn drawn(rng: &mut Rng) -> Self {
        Self {
            trials: rng.usize(1..=6),
            share: 1.0 + 1.5 * rng.f64(),
            due: 0.2 + 0.7 * rng.f64(),
            largest_first: 0.4 * rng.f32(),
            slack_weight: 0.1 + 0.7 * rng.f32(),
            future_waste: 0.1 * rng.f64(),
            noise: 0.25 * rng.f32(),
            whim: rng.u8(..3) == 0,
        }
    }
}
