//! Reading all the objects of one kind, one at a time, however large the reply.

use std::io;
use std::time::Duration;

use futures::{AsyncBufRead, AsyncBufReadExt, TryFutureExt};
use kube::core::ObjectList;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;
use tenon_api::slim::Guarded;

/// Any version that the server's cache holds.
pub const ANY_VERSION: &str = "0";
const PAGE: &str = "500";
const ITEMS: &[u8] = b"\"items\":[";
/// An object that is cut off is decoded again, so bytes are gathered until that is rare.
const GATHERED: usize = 256 << 10;

pub struct Collection<'a> {
    pub client: &'a kube::Client,
    pub path: String,
    /// Selectors.
    pub fields: Option<&'a str>,
    pub labels: Option<&'a str>,
    /// How long the server may be silent.
    pub patience: Duration,
}

impl Collection<'_> {
    /// Returns the list's version. With `not_older_than` the server may answer from its cache, in one page.
    pub async fn list<K: Clone + DeserializeOwned, E: From<kube::Error>>(
        &self,
        not_older_than: Option<&str>,
        mut take: impl FnMut(Guarded<K>) -> Result<(), E>,
    ) -> Result<Option<String>, E> {
        let mut rest = None::<String>;
        loop {
            let mut query = vec![("limit", PAGE)];
            match (&rest, not_older_than) {
                (Some(token), _) => query.push(("continue", token)),
                (None, Some(oldest)) => {
                    query.extend([("resourceVersion", oldest), ("resourceVersionMatch", "NotOlderThan")])
                }
                (None, None) => {}
            }
            let (mut body, mut page) = (Box::pin(self.open(&query).await?), Vec::new());
            while let bytes @ [_, ..] = self.patiently(body.fill_buf().map_err(kube::Error::ReadEvents)).await? {
                let length = bytes.len();
                page.extend_from_slice(bytes);
                body.consume_unpin(length);
                if page.len() >= GATHERED {
                    take_whole_items(&mut page, &mut take)?;
                    // A reply that is always ready would keep the other loops waiting.
                    tokio::task::yield_now().await;
                }
            }
            let page: ObjectList<Guarded<K>> = serde_json::from_slice(&page).map_err(kube::Error::SerdeError)?;
            page.items.into_iter().try_for_each(&mut take)?;
            rest = page.metadata.continue_.filter(|token| !token.is_empty());
            if rest.is_none() {
                return Ok(page.metadata.resource_version);
            }
        }
    }

    /// From etcd, and not from the cache.
    pub(crate) async fn latest_version(&self) -> kube::Result<Option<String>> {
        let page: ObjectList<IgnoredAny> =
            self.patiently(self.client.request(self.request(&[("limit", "1")])?)).await?;
        Ok(page.metadata.resource_version)
    }

    /// The body of a list or a watch.
    pub(crate) async fn open(&self, query: &[(&str, &str)]) -> kube::Result<impl AsyncBufRead + use<>> {
        self.patiently(self.client.request_stream(self.request(query)?)).await
    }

    fn request(&self, query: &[(&str, &str)]) -> kube::Result<http::Request<Vec<u8>>> {
        let selectors = [Some("fieldSelector").zip(self.fields), Some("labelSelector").zip(self.labels)];
        let pairs = query.iter().copied().chain(selectors.into_iter().flatten());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        http::Request::get(format!("{}?{query}", self.path)).body(Vec::new()).map_err(kube::Error::HttpError)
    }

    async fn patiently<T>(&self, read: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
        tokio::time::timeout(self.patience, read).await.unwrap_or_else(|_| {
            let message = format!("the server has sent nothing for {} s", self.patience.as_secs());
            Err(kube::Error::ReadEvents(io::Error::new(io::ErrorKind::TimedOut, message)))
        })
    }
}

/// `text` is the start of a list. An item goes together with the comma that follows it, so what is left is one too.
fn take_whole_items<K: DeserializeOwned, E: From<kube::Error>>(
    text: &mut Vec<u8>,
    take: &mut impl FnMut(Guarded<K>) -> Result<(), E>,
) -> Result<(), E> {
    let Some(marker) = text.windows(ITEMS.len()).position(|window| window == ITEMS) else { return Ok(()) };
    let start = marker + ITEMS.len();
    // A number that is cut off would read as malformed, and no whole item comes after the last comma.
    let (mut end, whole) = (start, text.iter().rposition(|&byte| byte == b',').map_or(0, |comma| comma + 1).max(start));
    while let Some((item, length)) = first_item(&text[end..whole]).map_err(kube::Error::SerdeError)? {
        take(item)?;
        end += length;
    }
    text.drain(start..end);
    Ok(())
}

/// The first item and its length with its comma, if the text has both.
fn first_item<K: DeserializeOwned>(text: &[u8]) -> serde_json::Result<Option<(Guarded<K>, usize)>> {
    fn first<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<Option<(T, usize)>> {
        let mut values = Deserializer::from_slice(text).into_iter();
        match values.next().transpose() {
            Err(error) if error.is_eof() => Ok(None),
            value => Ok(value?.zip(Some(values.byte_offset()))),
        }
    }
    if text.trim_ascii_start().starts_with(b"]") {
        return Ok(None);
    }
    // The guard reads an object twice, so it waits for a failure.
    let item = match first::<K>(text) {
        Ok(item) => item.map(|(object, length)| (Guarded(Ok(object)), length)),
        Err(_) => first(text)?,
    };
    Ok(item.and_then(|(item, length)| {
        let after = text[length..].trim_ascii_start().strip_prefix(b",")?;
        Some((item, text.len() - after.len()))
    }))
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use serde_json::json;
    use tenon_api::slim::Pod;

    use super::*;
    use crate::script::Script;
    use crate::watch::collection;

    fn pod(name: impl ToString) -> serde_json::Value {
        json!({"metadata": {"name": name.to_string(), "labels": {"text": "é\"items\":[],"}}, "spec": {"skipped": -1.5}})
    }

    fn into(taken: &mut Vec<Guarded<Pod>>) -> impl FnMut(Guarded<Pod>) -> kube::Result<()> {
        |item| {
            taken.push(item);
            Ok(())
        }
    }

    #[test]
    fn a_list_gives_the_same_items_wherever_it_is_cut() {
        let malformed = json!({"metadata": {"name": "b"}, "spec": {"priority": "high"}});
        let items = [pod("a"), malformed, pod("c")].map(|item| item.to_string());
        for (items, expected) in
            [(items.join("\n,"), &[("a", true), ("b", false), ("c", true)][..]), (String::new(), &[])]
        {
            let text = format!(r#"{{"kind":"PodList","items":[{items}],"metadata":{{"resourceVersion":"7"}}}}"#);
            for size in 1..=text.len() {
                let (mut page, mut taken) = (Vec::new(), Vec::<Guarded<Pod>>::new());
                for chunk in text.as_bytes().chunks(size) {
                    page.extend(chunk);
                    take_whole_items(&mut page, &mut into(&mut taken)).unwrap();
                }
                let rest: ObjectList<Guarded<Pod>> = serde_json::from_slice(&page).unwrap();
                assert!(rest.items.len() <= 1, "items were left to pile up");
                taken.extend(rest.items);
                let names: Vec<_> = taken.iter().map(ResourceExt::name_any).collect();
                let read: Vec<_> = names.iter().zip(&taken).map(|(name, item)| (&**name, item.0.is_ok())).collect();
                assert_eq!(read, expected, "in chunks of {size}");
            }
        }
    }

    #[tokio::test]
    async fn every_page_is_read_whatever_its_size() {
        let large = json!({"metadata": {"continue": "a+b"}, "items": Vec::from_iter((0..9000).map(pod))});
        let last = json!({"metadata": {"resourceVersion": "7"}, "items": [pod(9000)]});
        let script = Script::new([("GET /api/v1/pods", 200, large), ("GET /api/v1/pods", 200, last)]);
        let mut taken = Vec::new();
        let version = collection::<Pod>(&script.context).list(None, into(&mut taken)).await.unwrap();
        let names: Vec<_> = taken.iter().map(ResourceExt::name_any).collect();
        assert_eq!(
            (version.as_deref(), names),
            (Some("7"), Vec::from_iter((0..=9000).map(|number| number.to_string())))
        );
    }
}
