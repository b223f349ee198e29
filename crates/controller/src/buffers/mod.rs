//! The loops that serve CapacityBuffers.

mod status;
mod templates;

pub(crate) use self::status::BufferStatus;
pub(crate) use self::templates::{BUFFERS, TEMPLATES, follow_templates};
