//! Short names for content, which clouds and clusters store.

use sha2::{Digest, Sha256};

/// The first `bytes` of the SHA-256, in hexadecimal.
pub fn short_digest(content: &str, bytes: usize) -> String {
    Sha256::digest(content).iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_the_start_of_what_sha256sum_prints() {
        assert_eq!(super::short_digest("abc", 5), "ba7816bf8f");
    }
}
