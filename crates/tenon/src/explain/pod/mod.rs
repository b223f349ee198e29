//! One pod's part in the plan.

mod answer;
mod inquiry;
mod name;
mod pools;
mod standing;
mod text;

pub use self::answer::Status;
pub use self::inquiry::answer;
pub use self::name::PodName;
pub use self::text::write;
