//! The URLs by which resources name each other.

/// From `projects/` on, without the API's address.
pub(super) fn relative(url: &str) -> &str {
    url.find("/projects/").map_or(url, |start| &url[start + 1..])
}

pub(super) fn parts(url: &str) -> Vec<&str> {
    relative(url).split('/').collect()
}

pub(crate) fn last_part(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}
