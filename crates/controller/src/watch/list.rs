//! Listing one kind, an object at a time, however large the reply.

use futures::{AsyncBufReadExt, TryFutureExt};
use kube::core::ObjectList;
use serde::de::DeserializeOwned;
use serde_json::Deserializer;
use tenon_api::slim::Guarded;

use super::{Watched, open, patiently};
use crate::requests::Requests;

const PAGE: &str = "500";
const ITEMS: &[u8] = b"\"items\":[";
/// An object that is cut off is decoded again, so bytes are gathered until that is rare.
const GATHERED: usize = 256 << 10;

/// Returns the list's version. With `not_older_than`, the server may answer from its cache, and then does so in one page.
pub(crate) async fn list<K: Watched>(
    api: &Requests,
    not_older_than: Option<&str>,
    mut take: impl FnMut(Guarded<K>),
) -> kube::Result<Option<String>> {
    let mut from = not_older_than.map(|version| ("resourceVersion", version.to_owned()));
    loop {
        let mut query = vec![("limit", PAGE)];
        if let Some((key, value)) = &from {
            query.push((key, value));
            query.extend((*key == "resourceVersion").then_some(("resourceVersionMatch", "NotOlderThan")));
        }
        let (mut body, mut page) = (Box::pin(open::<K>(api, &query).await?), Vec::new());
        while let bytes @ [_, ..] = patiently(body.fill_buf().map_err(kube::Error::ReadEvents)).await? {
            let length = bytes.len();
            page.extend_from_slice(bytes);
            body.consume_unpin(length);
            if page.len() >= GATHERED {
                take_whole_items(&mut page, &mut take).map_err(kube::Error::SerdeError)?;
                // A reply that is always ready would keep the other loops waiting.
                tokio::task::yield_now().await;
            }
        }
        let rest: ObjectList<Guarded<K>> = serde_json::from_slice(&page).map_err(kube::Error::SerdeError)?;
        rest.items.into_iter().for_each(&mut take);
        match rest.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => from = Some(("continue", token)),
            None => return Ok(rest.metadata.resource_version),
        }
    }
}

/// `text` is the start of a list. An item goes together with the comma that follows it, so what is left is one too.
fn take_whole_items<K: DeserializeOwned>(
    text: &mut Vec<u8>,
    take: &mut impl FnMut(Guarded<K>),
) -> serde_json::Result<()> {
    let Some(marker) = text.windows(ITEMS.len()).position(|window| window == ITEMS) else { return Ok(()) };
    let start = marker + ITEMS.len();
    let mut end = start;
    while let Some((item, length)) = first_item(&text[end..])? {
        take(item);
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

    fn pod(name: impl ToString) -> serde_json::Value {
        json!({"metadata": {"name": name.to_string(), "labels": {"text": "é\"items\":[],"}}, "spec": {"priority": -12}})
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
                    take_whole_items(&mut page, &mut |item| taken.push(item)).unwrap();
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
        let mut names = Vec::new();
        let version = list::<Pod>(&script.context.api, None, |pod| names.push(pod.name_any())).await.unwrap();
        assert_eq!(
            (version.as_deref(), names),
            (Some("7"), Vec::from_iter((0..=9000).map(|number| number.to_string())))
        );
    }
}
