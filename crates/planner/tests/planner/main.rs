//! The planner, judged from outside by its checker, by brute force and by example.
#![allow(clippy::unwrap_used)]

mod brute_force;
mod build;
mod checker;
mod economy;
mod move_checker;
mod move_properties;
mod moves;
mod open_keys;
mod properties;
mod random;
mod reasons;
mod replicas;
mod rules;
mod running;
mod simulation;
mod stock;
