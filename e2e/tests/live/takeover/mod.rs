//! From Karpenter to Tenon, and back.

mod adoption;
mod handback;
