//! The feature gates of capacity that is held in advance.

use serde::{Deserialize, Serialize};

use super::Index;

/// Each is on unless it has been set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gates {
    pub capacity_buffer: bool,
    pub static_capacity: bool,
    pub reserved_capacity: bool,
}

impl Default for Gates {
    fn default() -> Self {
        Self { capacity_buffer: true, static_capacity: true, reserved_capacity: true }
    }
}

impl Gates {
    /// By their names in `--feature-gates`.
    pub fn each(&mut self) -> [(&'static str, &mut bool); 3] {
        [
            ("CapacityBuffer", &mut self.capacity_buffer),
            ("StaticCapacity", &mut self.static_capacity),
            ("ReservedCapacity", &mut self.reserved_capacity),
        ]
    }

    /// For each gate that is off, its name and these gates with that one on.
    pub fn each_opened(mut self) -> impl Iterator<Item = (&'static str, Self)> {
        (0..self.each().len()).filter_map(move |at| {
            let mut opened = self;
            let (name, on) = opened.each().into_iter().nth(at)?;
            let was_on = std::mem::replace(on, true);
            (!was_on).then_some((name, opened))
        })
    }
}

impl Index {
    pub fn gates(&self) -> Gates {
        self.settings.gates
    }

    /// The next snapshot obeys them.
    pub fn set_gates(&mut self, gates: Gates) {
        if std::mem::replace(&mut self.settings.gates, gates) != gates {
            self.rebuild_pools();
        }
    }
}
